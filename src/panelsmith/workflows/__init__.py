"""Each command's parts, assembled."""
