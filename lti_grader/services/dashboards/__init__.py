"""What the staff's and the students' overview pages read."""
