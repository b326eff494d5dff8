"""What a report says about markers and samples. Nothing here feeds back into a model."""
