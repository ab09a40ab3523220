"""Settings for every test. Shared fixtures live in ``tests/support``, a module per subject."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run in parallel already; more BLAS threads only fight for the same cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    f"tests.support.{module.stem}" for module in sorted(Path(__file__).with_name("support").glob("*.py"))
]
