"""What follows from a platform's launches and rosters: courses, people, links, copies and terms."""
