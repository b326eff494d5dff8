"""Screens and models. A learner sees training rows only, and never tunes itself."""
