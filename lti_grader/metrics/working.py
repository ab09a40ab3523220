"""What the metrics of live code have in common in every language."""

from radon.metrics import mi_compute


def as_live(tally: dict[str, float], *, parses: bool) -> dict[str, float]:
    """Complete a tally of the live statements."""
    # An empty file is valid and perfectly maintainable, and must earn nothing by that.
    has_work = tally["statements"] > 0
    index = mi_compute(tally["halstead_volume"], tally["mccabe"], tally["statements"], 0)
    return tally | {"parses": has_work and parses, "maintainability": index if has_work else 0}
