"""Moving exercises in and out of a course: as folders, from other systems, and from the library."""
