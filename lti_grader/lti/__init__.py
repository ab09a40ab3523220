"""Everything that touches pylti1p3 or a platform."""
