"""Source text to numbers."""
