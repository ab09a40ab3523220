"""Running an installation: health, metrics, diagnosis and backups."""
