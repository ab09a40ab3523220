"""Course folders, gradebooks, archives and notebooks."""
