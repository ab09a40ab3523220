"""Reads any language that has a tree-sitter grammar, by the tables of its record."""
