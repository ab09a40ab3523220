"""Prepares libraries as the program imports them, so that a program pays only for those it uses."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class AfterImport:
    """Calls a function with a module, once that has been imported."""

    def __init__(self, name: str, prepare: Callable[[Any], None]) -> None:
        self.name, self.prepare = name, prepare

    def find_spec(self, name: str, path: Any = None, target: object = None) -> Any:
        if name != self.name:
            return None
        spec = sys.meta_path[-1].find_spec(name, path)
        if spec is None or (spec.origin or "/sandbox/").startswith("/sandbox/"):
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_prepare(module: Any) -> None:
            execute(module)
            self.prepare(module)

        loader.exec_module = execute_and_prepare
        return spec


def after_import(name: str, prepare: Callable[[Any], None]) -> None:
    if name in sys.modules:
        prepare(sys.modules[name])
    else:
        sys.meta_path.insert(0, AfterImport(name, prepare))


def seed_randomness(seed: int) -> None:
    """Start as ``random.seed(seed)`` and ``numpy.random.seed(seed)`` do. Unseeded generators follow it."""

    def seed_random(random: Any) -> None:
        source = random.Random(f"entropy {seed}")
        plain_seed = getattr(random.Random.seed, "plain", random.Random.seed)

        def repeatable_seed(self: Any, a: Any = None, version: int = 2) -> None:
            plain_seed(self, source.getrandbits(64) if a is None else a, version)

        repeatable_seed.plain = plain_seed  # type: ignore[attr-defined]
        random.Random.seed = repeatable_seed
        # SystemRandom reads this, and through it `secrets` and NumPy's default_rng().
        random._urandom = source.randbytes
        random.seed = random._inst.seed
        random.seed(seed)

    after_import("random", seed_random)
    after_import("numpy.random", lambda module: module.seed(seed % 2**32))


def draw_without_a_display(wants_pictures: bool) -> None:
    def watch_plots(pyplot: Any) -> None:
        from lti_grader.marking.sandbox.inside.plots import Plots

        Plots(pyplot, wants_pictures)

    class TurtleFinder:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "turtle":
                from lti_grader.marking.sandbox.inside import drawings

                drawings.replace_tkinter()

    def watch_turtles(turtle: Any) -> None:
        from lti_grader.marking.sandbox.inside import drawings

        drawings.watch(turtle)

    after_import("matplotlib.pyplot", watch_plots)
    after_import("turtle", watch_turtles)
    sys.meta_path.insert(0, TurtleFinder())
