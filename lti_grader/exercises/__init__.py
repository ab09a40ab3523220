"""Exercises as files: the folder format, its check, and converters from other systems."""
