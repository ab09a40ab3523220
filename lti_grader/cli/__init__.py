"""The command line. Each module adds its commands to the root group, and imports the rest lazily."""

import importlib
import pkgutil

from lti_grader.cli.root import cli

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")


def main() -> None:
    cli(prog_name="lti-grader")
