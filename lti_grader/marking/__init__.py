"""Sandbox, test cases and reference solutions."""
