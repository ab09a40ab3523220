"""A generated course for the demo. Its students, their work and their marks are all made up."""
