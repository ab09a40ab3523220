"""The teacher's own part in marking: reviews, fitted weights, regrades and zeros."""
