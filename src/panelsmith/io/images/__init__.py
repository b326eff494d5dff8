"""Images: their files, their folders, and the features that a model takes from them."""
