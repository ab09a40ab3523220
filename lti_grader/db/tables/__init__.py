"""The schema, a module per subject. Importing this package registers every table."""

import importlib
import pkgutil

from lti_grader.db.base import Base

__all__ = ["Base"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
