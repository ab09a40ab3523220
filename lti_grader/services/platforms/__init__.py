"""Registered platforms, and the keys with which the tool signs for them."""
