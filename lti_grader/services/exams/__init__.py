"""Exams, their marks and who did not sit them."""
