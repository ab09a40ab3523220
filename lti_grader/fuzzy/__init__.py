"""Fuzzy arrays, feature selection and rule learning."""
