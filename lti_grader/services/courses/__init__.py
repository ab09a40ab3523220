"""A course's settings, concepts and sessions, and look-ups that stay inside it."""
