"""Out-of-fold tests of the assessment on a course that already has marks, and their report."""
