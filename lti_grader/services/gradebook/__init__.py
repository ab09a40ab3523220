"""The grades that the LMS's gradebook is owed, and their delivery."""
