"""What ``scan`` finds."""
