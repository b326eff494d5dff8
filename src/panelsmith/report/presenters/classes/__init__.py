"""How two classes, or several, are shown."""
