"""How the time to an event is shown."""
