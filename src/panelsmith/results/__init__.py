"""What analyses find, as frozen dataclasses. Encoded, they are ``results.json``."""
