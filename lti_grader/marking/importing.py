"""Which of a student's Python files a piece of code imports."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from functools import lru_cache
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple

from lti_grader.languages.lexicon import words
from lti_grader.metrics.parsing import PARSE_ERRORS, parse

_IMPORT_LINE = re.compile(r"^[ \t]*((?:from|import)\b.*)", re.MULTILINE)
_LOADERS = words("__import__ exec import_module importorskip run_module run_path spec_from_file_location")


class _Imports(NamedTuple):
    paths: list[str]
    """What may be a module, as in ``shapes/circle``. A relative one starts with a dot."""
    words: set[str]
    """Those of its strings, which may name a module to load or a folder to search."""
    loads: bool
    searches: bool


def imported_by(source: str, folder: str, files: Collection[str]) -> list[str]:
    """The files that this code, which lies in the folder, imports directly."""
    imports = _imports(source)
    modules = {
        name: name.removesuffix(".py").removesuffix("/__init__") for name in files if name.endswith(".py")
    }
    searched = [dirname(name) for name in files if basename(dirname(name)) in imports.words]
    roots = [*(searched if imports.searches else ()), "", folder]

    def at(root: str, path: str) -> list[str]:
        wanted = normpath(join(root, path))
        return [name for name, module in modules.items() if module == wanted]

    def find(path: str) -> list[str]:
        if path.startswith("."):
            return at(folder, path)
        found = next(filter(None, (at(root, path) for root in dict.fromkeys(roots))), [])
        if found or path.partition("/")[0] in sys.stdlib_module_names:
            return found
        # The search path can be changed in too many ways to follow.
        return [name for name, module in modules.items() if module.endswith(f"/{path}")]

    found = [name for path in dict.fromkeys(imports.paths) for name in find(path)]
    if imports.loads:
        found += [name for name, path in modules.items() if imports.words.intersection(path.split("/")[-2:])]
    return found


@lru_cache(maxsize=64)
def _imports(source: str) -> _Imports:
    nodes = _nodes(source) or [node for line in _IMPORT_LINE.findall(source) for node in _nodes(line)]
    paths, strings, names = list[str](), [], set()
    for node in nodes:
        match node:
            case ast.Import(aliases):
                paths += [path for alias in aliases for path in _steps("", alias.name)]
            case ast.ImportFrom(module, aliases, level):
                start = "./" + "../" * (level - 1) if level else ""
                paths += [path for one in aliases for path in _steps(start, f"{module or ''}.{one.name}")]
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                paths += [f"./{one.value!s}" for one in items if isinstance(one, ast.Constant)]
            case ast.Constant(str(text)):
                strings.append(text)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                names.add(name)
    found = set(re.findall(r"\w+", " ".join(strings)))
    return _Imports(paths, found, not names.isdisjoint(_LOADERS), "sys.path" in source)


def _steps(start: str, dotted: str) -> Iterator[str]:
    """Importing ``a.b`` imports ``a`` first."""
    parts = dotted.strip(".").split(".")
    return (start + "/".join(parts[:end]) for end in range(1, len(parts) + 1))


def _nodes(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(parse(source)))
    except PARSE_ERRORS:
        return []
