"""The pages and the LTI endpoints."""
