"""Each command as a sequence of named stages."""
