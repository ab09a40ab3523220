"""A script for the administrator's interpreter: it prints where that keeps itself and its packages.

It also compiles the modules of ``inside``, so that no case pays for that. It may run on any Python from 3.9.
"""

import marshal
import re
import site
import sys
import sysconfig
from importlib import import_module, metadata, util
from pathlib import Path


def with_dependencies(names: list[str]) -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in found:
            continue
        try:
            found[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        needs = [need for need in found[name].requires or [] if not re.search(r"\bextra\s*==", need)]
        pending += [re.split(r"[^\w.-]", need)[0] for need in needs]
    return list(found.values())


def top_level_paths(distribution: metadata.Distribution) -> dict[str, str]:
    # Debian's packages have no RECORD.
    listing = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or distribution.name
    names = {re.split(r"[/,]", line)[0] for line in listing.splitlines()} - {"", "..", "__pycache__"}
    paths = [Path(str(distribution.locate_file(name + suffix))) for name in names for suffix in ("", ".py")]
    return {path.name: str(path) for path in paths if path.exists()}


def locate(names: list[str]) -> dict[str, str]:
    return {name: path for found in with_dependencies(names) for name, path in top_level_paths(found).items()}


def write_bytecode(package: str) -> None:
    """Some installers leave this to the first import, and the sandbox cannot keep what it compiles."""
    spec = util.find_spec(package) if package.isidentifier() else None
    if spec and spec.cached and not Path(spec.cached).exists():
        import_module(package)


def survey(packages: list[str]) -> dict[str, object]:
    for package in packages:
        write_bytecode(package)
    standard_library = Path(sysconfig.get_path("stdlib"))
    inside = Path(__file__).with_name("inside").glob("[a-z]*.py")
    return {
        "executable": str(Path(getattr(sys, "_base_executable", sys.executable)).resolve()),
        "libraries": [str(standard_library.parent.resolve())],
        "site_folders": [str(Path(folder).resolve()) for folder in site.getsitepackages([sys.base_prefix])],
        "packages": {package: locate([package]) for package in packages if with_dependencies([package])},
        "modules": {
            path.stem: marshal.dumps(compile(path.read_bytes(), f"<{path.stem}>", "exec", optimize=2))
            for path in inside
        },
    }


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(survey(sys.argv[1:]), 2))
