"""A notebook cell as Python, by IPython's own transformer."""

import ast
import builtins
import importlib.util
import re
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

# The sandbox has no shell and no screen for these to act on, so they are no part of the program.
_WITHOUT_EFFECT = {
    *("matplotlib", "pip", "conda", "config", "load_ext", "reload_ext", "autoreload", "pinfo", "pinfo2"),
    *("ls", "bash", "sh", "cmd", "html", "HTML", "javascript", "js", "latex", "markdown", "svg"),
}
# These measure the code that they are given. That code is kept in sight, to be measured and checked.
_AROUND_CODE = {"time", "timeit", "prun", "debug", "python", "python3"}
_OPTIONS = re.compile(r"^(?:-[nrpsl] ?\w+ +|-[qotc] +)*")
# IPython knows these by name as it runs, so its transformer leaves them alone.
_WITHOUT_PERCENT = re.compile(r"(?:pip3?|conda) +(?:un)?install .*|ls +[-\w./~]+")
_CALL = re.compile(r"^([ \t]*)([\w, ]+= *)?(get_ipython\(\)\.\w+\(.*\))$", re.MULTILINE)
_MOST_NESTING = 3


def as_python(cell: str, depth: int = 0) -> str:
    """Convert a cell to Python.

    Magics become calls of ``get_ipython()``, as when Jupyter exports a notebook.
    """
    if depth > _MOST_NESTING or _parse(cell):
        return cell
    if _WITHOUT_PERCENT.fullmatch(cell.strip()):
        return ""
    try:
        transformed = _transformer().transform_cell(cell)
    except (SyntaxError, ValueError, RuntimeError, LookupError):
        return cell
    lines: list[str] = []
    for line in transformed.removesuffix("\n").split("\n"):
        if not (call := _CALL.match(line)) or (code := _code_in(call[3], depth)) is None:
            lines.append(line)
        elif code or call[1] or call[2]:
            lines.append(call[1] + (f"{call[2]}{code or '[]'}" if call[2] else code or "pass"))
    return "\n".join(lines)


def _code_in(call: str, depth: int) -> str | None:
    """The Python that stands for a magic, or None if only IPython can run it."""
    match _parse(call):
        case ast.Module([ast.Expr(ast.Call(ast.Attribute(attr=method), arguments))]):
            texts = [str(one.value) for one in arguments if isinstance(one, ast.Constant)]
        case _:
            return None
    if method in ("system", "getoutput") or _WITHOUT_EFFECT.intersection(texts[:1]):
        return ""
    match method, texts:
        case "run_line_magic", [name, code] if name in _AROUND_CODE:
            return _OPTIONS.sub("", code)
        case "run_cell_magic", [name, _, code] if name in _AROUND_CODE:
            return as_python(code, depth + 1).rstrip("\n")
        case "run_cell_magic", ["capture", options, code]:
            return f"# %%capture {options}".rstrip() + "\n" + as_python(code, depth + 1).rstrip("\n")
    return None


def _parse(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@cache
def _transformer() -> Any:
    """``import IPython`` loads its whole terminal, at 0.4 s and 30 MB. The transformer needs two files."""
    utilities = SimpleNamespace(tokenutil=_load("utils/tokenutil.py", __import__))

    def import_module(name: str, *arguments: Any) -> Any:
        return utilities if name == "IPython.utils" else __import__(name, *arguments)

    return _load("core/inputtransformer2.py", import_module).TransformerManager()


def _load(path: str, import_module: Any) -> ModuleType:
    package: Any = importlib.util.find_spec("IPython")
    spec: Any = importlib.util.spec_from_file_location(__name__, Path(package.origin).parent / path)
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": import_module}
    spec.loader.exec_module(module)
    return module
