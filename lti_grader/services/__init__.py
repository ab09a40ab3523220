"""Use cases. Each takes a session and leaves the commit to its caller."""
