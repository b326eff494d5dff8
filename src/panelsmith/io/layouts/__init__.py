"""Which columns of a table hold its features, its samples and its values."""
