"""Carry a model file of version 1, which 0.1.0 wrote, over to version 2.

Each old weight moves to the nearest feature of version 2, and the old link becomes rules on the index.
The old rules, products of features and weights on code metrics have no counterpart, and count as average.
Like a revision of the schema, it imports nothing that a later release may change.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from lti_grader.messages import msg

Json = dict[str, Any]

# These still measure what they did. Each takes over the weights of its twins, with their signs.
_TWINS = {
    "score": {"score_rank": 1, "recent_rank": 1},
    "attempts": {"log_attempts": 1, "first_try": -1},
    "days_early": {"head_start": 1, "days_taken": -1, "on_time": 1},
    "credit": dict.fromkeys(("handed_in", "recent_credit", "hard_credit", "active_weeks", "last_work"), 1),
    "solved": {},
    "parses": {},
}
_HEIRS = {twin: (name, sign) for name, twins in _TWINS.items() for twin, sign in twins.items()}
# How closely a twin usually follows its heir.
_CORRELATION = 0.85
_SHOWN_BY = {"scores": "usual_score", "timeliness": "days_taken", "static": "parses"}
_DAYS_TO_DO = 10


def from_version_1(old: Json) -> Json:
    last = old["stages"][-1]
    tables = last["norms"]["tables"]
    return {
        **old,
        "version": 2,
        "terms": [{"cohort": old["cohort"], "roster": old["roster"]}],
        "schedule": _schedule(last["schedule"]),
        "lacking": [family for family, name in _SHOWN_BY.items() if not set(tables[name]) - {None}],
        "has_runs": False,
        "stages": [_stage(each) for each in old["stages"]],
    }


def _schedule(old: Json) -> Json:
    shape = len(old["keys"]), len(old["sections"]) + 1
    opens, due = (np.array(old[name], dtype=float).reshape(shape) for name in ("opens", "due"))
    expected = np.nan_to_num(np.where(np.isnan(due), opens + _DAYS_TO_DO, due), nan=0)
    return {**old, "begun": opens[:, -1], "expected": expected}


def _stage(old: Json) -> Json:
    schedule, norms = old["schedule"], old["norms"]
    kept = ("usual_score", "size", *(name for name in _TWINS if name in norms["tables"]))
    span = (schedule["end"] or 0) - (schedule["start"] or 0)
    return {
        **old,
        "reached": schedule["reached"],
        "elapsed": max(span - 7, 0),
        "end": schedule["end"] and schedule["end"] + 7,
        "norms": {
            "keys": norms["keys"],
            "tables": {name: norms["tables"][name] for name in kept},
            "ratios": {},
        },
        "folds": [_submodel(each) for each in old["folds"]],
        "everyone": _submodel(old["everyone"]),
    }


def _submodel(old: Json) -> Json:
    if not old["index"]:
        return old
    index = _index(old["index"])
    if old["rules"]:
        rules = old["rules"]["rules"]
        level = old["rules"]["intercept"] + sum(rule["weight"] * rule["support"] for rule in rules)
    else:
        level = 0.0
    new = {**old, "predictor": {"index": index, "rules": _link(old["index"]["link"], level)}}
    if old["status"] != "abstains" and not any(index["weights"]):
        why = msg(
            "No grade is given: this model rests on evidence that is not read any more. Train it again."
        )
        new |= {"status": "abstains", "explanation": why}
    return new


def _index(old: Json) -> Json:
    scaler = old["scaler"]
    slopes = scaler["credit_slopes"]
    weights = {name: 0.0 for name in scaler["names"] if name in _TWINS or name.startswith("exam:")}
    for (name, *second), weight in old["terms"]:
        plain = name.partition("@")[0]
        heir, sign = _HEIRS.get(plain, (plain, 1))
        if second:
            continue
        if name in weights:
            weights[name] += weight
        elif name in slopes:
            weights["credit"] += weight * slopes[name]
        elif heir in weights:
            weights[heir] += weight * sign * _CORRELATION
    columns = [scaler["names"].index(name) for name in weights]
    # Only attempts may count in either direction.
    signs = np.array([-1 if name == "attempts" and weight < 0 else 1 for name, weight in weights.items()])
    return {
        "names": list(weights),
        "means": np.array(scaler["means"])[columns],
        "deviations": np.array(scaler["deviations"])[columns].clip(1e-9) * signs,
        "credit_slopes": [max(slopes.get(name, name == "credit"), 0) for name in weights],
        "weights": (signs * list(weights.values())).clip(0).tolist(),
        "intercept": old["intercept"],
    }


def _link(link: Json, level: float) -> Json:
    low, span = link["low"], link["high"] - link["low"]
    places = np.array([-0.4, 0.17, 0.5, 0.83, 1.4]) if link["logistic"] else np.linspace(0, 1, 5)
    outputs = low + span * (expit(4 * places - 2) if link["logistic"] else places)
    return {
        "version": 1,
        "feature_names": ["index"],
        "peaks": [(low + span * places).tolist()],
        "intercept": float(outputs[0]) + level,
        "rules": [
            {"conditions": [[0, at, 4]], "weight": rise, "support": 0.0}
            for at, rise in enumerate(np.diff(outputs).tolist(), 1)
        ],
    }
