"""In-fold transforms: each learns on training rows only, and freezes into the model file."""
