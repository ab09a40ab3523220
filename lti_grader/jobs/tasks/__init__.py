"""Tasks, a module per subject. Each only calls a service."""
