"""A course's terms, and the people in each."""
