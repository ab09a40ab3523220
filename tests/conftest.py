"""Settings for every test. Shared fixtures live in ``tests/support``, a module per subject."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run in parallel already; more BLAS threads only fight for the same cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without it, scikit-learn skips one of its estimator checks.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    f"tests.support.{module.stem}" for module in sorted(Path(__file__).with_name("support").glob("*.py"))
]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a program it needs")
    parser.addoption("--race-rounds", type=int, default=0, help="race every pair of writers this many times")


def pytest_collection_finish():
    # As in the web server: scanning every imported module again and again takes a tenth of the run.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
    return report
