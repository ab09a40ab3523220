"""What follows from a launch: the login, the course, the member and the activity."""
