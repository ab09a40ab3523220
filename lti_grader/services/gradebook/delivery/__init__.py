"""Getting owed grades into the LMS's gradebook, and showing where each one stands."""
