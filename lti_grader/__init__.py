"""Marks programs and estimates exam marks, as an LTI 1.3 tool."""
