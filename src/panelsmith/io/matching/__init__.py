"""Finding the same features under other ids: genes by their names, and CpGs by position."""
