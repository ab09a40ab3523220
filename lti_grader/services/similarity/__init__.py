"""Finding work that is alike, for staff to look at."""
