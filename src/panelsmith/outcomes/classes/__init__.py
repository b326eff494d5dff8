"""Two classes, or several."""
