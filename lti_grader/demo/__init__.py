"""A practice LMS and a generated sample course."""
