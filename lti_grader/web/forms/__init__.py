"""Forms, a module per area."""
