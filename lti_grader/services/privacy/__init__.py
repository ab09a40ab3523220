"""What the tool holds about a student, and how it goes away."""
