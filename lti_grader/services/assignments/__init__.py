"""Assignments: what they ask, what is handed in, and the marks that follow."""
