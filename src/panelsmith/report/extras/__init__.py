"""The optional parts of a report. Each module computes one of them, and shows it."""
