"""Builds and runs Java with a JDK."""

import re
from collections.abc import Callable
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from lti_grader.languages.grammar import table
from lti_grader.languages.lexicon import QUOTED, TRIPLE_QUOTED, words
from lti_grader.languages.toolchain import (
    CALL_FILE,
    OWN_FOLDER,
    ParsedCall,
    Place,
    Project,
    Recipe,
    Toolchain,
)
from lti_grader.languages.toolchains import advice, support_files

_CLASSES, _LIBRARY = f"{OWN_FOLDER}/classes", f"{OWN_FOLDER}/library"
# By default a JVM reserves gigabytes of address space, which the memory limit counts.
_MACHINE = (
    *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xshare:auto", "-Xss8m", "-Xms16m"),
    *("-XX:ReservedCodeCacheSize=32m", "-XX:CompressedClassSpaceSize=32m", "-XX:ActiveProcessorCount=1"),
    *("-Xlog:disable", "-Dfile.encoding=UTF-8", "-Djava.awt.headless=true", "-Duser.language=en"),
)
_JAVAC = (
    *("javac", *(f"-J{option}" for option in (*_MACHINE, "-Xmx512m"))),
    # Joining strings in the default way adds a twentieth of a second to every start.
    *("-encoding", "UTF-8", "-proc:none", "-g", "-XDstringConcat=inline"),
)
_DEFAULT = "17"
_NOT_CODE = re.compile(rf"//[^\n]* | /\*.*?(?:\*/|\Z) | {TRIPLE_QUOTED} | {QUOTED}", re.VERBOSE | re.DOTALL)
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)\s*;")
_OUTLINE = re.compile(r"[{};]|\bpublic\b|\b(?:class|interface|enum|record)\s+(\w+)|\bvoid\s+main\s*\(")
_CHANCE = re.compile(r"(?<![\w.])(?:Math\.random\(\)|new (?:java\.util\.)?Random\(\))")
_READS_IN_BULK = re.compile(r"\.(?:ready|available)\(\)|System\.in\.read\(\w")
_CLASS_NAME = re.compile(r"(?<![\w.])[A-Z]\w*")
_JUDGING = "Boolean Character Double Float Integer Long Math String StringBuilder System"
_PACKAGES = table(
    {
        "lang": f"{_JUDGING} AssertionError Exception Object RuntimeException SuppressWarnings Throwable",
        "util": "AbstractList AbstractMap ArrayDeque ArrayList Arrays Base64 BitSet Calendar Collection "
        "Collections Comparator ConcurrentModificationException Currency Date Deque DoubleSummaryStatistics "
        "EmptyStackException EnumMap EnumSet Enumeration Formatter GregorianCalendar HashMap HashSet "
        "Hashtable IdentityHashMap InputMismatchException IntSummaryStatistics Iterator LinkedHashMap "
        "LinkedHashSet LinkedList List ListIterator Locale Map NavigableMap NavigableSet "
        "NoSuchElementException Objects Optional OptionalDouble OptionalInt OptionalLong PriorityQueue "
        "Properties Queue Random Scanner Set SortedMap SortedSet Stack StringJoiner StringTokenizer TimeZone "
        "Timer TreeMap TreeSet UUID Vector WeakHashMap",
    }
)


class _Type(NamedTuple):
    name: str
    is_public: bool
    has_main: bool
    end: int
    """Where its closing brace is."""


def _code(source: str) -> str:
    """With spaces in place of comments and strings."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), source)


def _types(source: str) -> list[_Type]:
    """The top-level ones, even of a file that does not compile."""
    types: list[_Type] = []
    depth, is_public = 0, False
    for found in _OUTLINE.finditer(_code(source)):
        word = found[0]
        depth += (word == "{") - (word == "}")
        if depth == 0 and found[1]:
            types.append(_Type(found[1], is_public, False, len(source)))
        elif types and depth == 0 and word == "}":
            types[-1] = types[-1]._replace(end=found.start())
        elif types and depth == 1 and word.startswith("void"):
            types[-1] = types[-1]._replace(has_main=True)
        is_public = word == "public"
    return types


def _recipe(project: Project) -> Recipe:
    files = _buildable(project)
    own = _types(files[project.main]) or [_Type("Main", False, False, len(files[project.main]))]
    host = min(own, key=lambda one: (not one.is_public, not one.has_main))
    entry = next((one for one in own if one.has_main), host)
    package = _PACKAGE.search(_code(files[project.main]))
    first_added, added = files[project.main].count("\n", 0, host.end) + 2, []
    if project.calls:
        has_usual_name = any(one.name == "Main" for text in files.values() for one in _types(text))
        built = project._replace(files=files)
        methods = [_method(number, call, built) for number, call in enumerate(project.calls, 1)]
        if not has_usual_name:
            methods = [re.sub(r"\bMain(?=[.( ])", host.name, method) for method in methods]
        added = [number for number, method in enumerate(methods, 1) for _ in method.split("\n")]
        imports = " ".join(call.imports for call in project.calls)
        if "java" in project.defined.all:
            # It hides the packages, which only an import then reaches.
            imports += " import java.util.*;"
        text, top = files[project.main], package.end() if package else 0
        # Inside the class, a call reaches private methods and needs no class name.
        files[project.main] = "".join(
            [text[:top], imports.replace("\n", " "), text[top : host.end], ";\n"]
            + [f"{method}\n" for method in methods]
            + [text[host.end :]]
        )
    # javac wants a public class in a file of its name, whatever the student called that.
    names = {}
    for at, (name, text) in enumerate(files.items()):
        stem = next((one.name for one in _types(text) if one.is_public), f"File{at}")
        names[f"{OWN_FOLDER}/{at}/{stem}.java"] = name
    by_base = {basename(path): name for path, name in reversed(names.items())}

    def origin(path: str, line: int) -> Place:
        name = names.get(path) or by_base.get(path, "")
        if name != project.main or not added or line < first_added:
            return name, line
        if line < first_added + len(added):
            return CALL_FILE, added[line - first_added]
        return name, line - len(added) - 1

    release = [] if project.standard == _DEFAULT else ["--release", project.standard, "-Xlint:-options"]
    flags = [flag for flag in project.flags if flag != "-ea"]
    start = [
        *("java", *_MACHINE, "-Xmx{memory_mb}m", *["-ea"] * ("-ea" in project.flags)),
        *("-cp", f"{_LIBRARY}:{_CLASSES}", "lti.Launcher"),
        *(f"{package[1]}.{one.name}" if package else one.name for one in (entry, host)),
    ]
    return Recipe(
        {path: files[name] for path, name in names.items()},
        [*_JAVAC, *flags, *release, "-cp", _LIBRARY, "-d", _CLASSES, *names],
        [f"{_CLASSES}/"],
        start,
        {"LTI_PLAIN_INPUT": "1"} if any(map(_READS_IN_BULK.search, files.values())) else {},
        origin,
    )


def _method(number: int, call: ParsedCall, project: Project) -> str:
    value = f"lti.Launcher.show({call.expression}\n);" if call.expression else ""
    head = f'@SuppressWarnings("all") static void ltiCall{number}() throws Throwable'
    return _with_full_names(f"{head} {{ {call.statements}\n{value} }}", call, project)


def _with_full_names(code: str, call: ParsedCall, project: Project) -> str:
    """No class or field of the student's can then stand in for the library's, and no import need be added."""
    defined = project.defined.all
    own = {*(project.asked.all & defined), *call.declares, *re.findall(r"\w+", call.imports)}
    names = {name: f"java.{package}.{name}" for name, package in _PACKAGES.items() if name not in own}
    names |= {
        name: full for name, full in _in_other_packages(project).items() if name in own or name not in names
    }
    return code if "java" in defined else _replaced(_CLASS_NAME, code, lambda name: names.get(name, name))


def _in_other_packages(project: Project) -> dict[str, str]:
    """The full names of the student's classes that the main file would have to import, and does not name."""
    named = set(re.findall(r"\w+", _code(project.files[project.main])))
    places: dict[str, set[str]] = {}
    for text in project.files.values():
        for one in _types(text):
            places.setdefault(one.name, set()).add(_package(text))
    home = _package(project.files[project.main])
    return {
        name: f"{min(packages)}.{name}"
        for name, packages in places.items()
        if name not in named and packages.isdisjoint(("", home))
    }


def _package(source: str) -> str:
    return found[1] if (found := _PACKAGE.search(_code(source))) else ""


def _buildable(project: Project) -> dict[str, str]:
    """The files, with chance drawn from the run's seed. No line moves."""
    files = dict(project.files)
    if not any(one.name in ("Random", "Math") for text in files.values() for one in _types(text)):
        files = {name: _replaced(_CHANCE, text, _SEEDED.__getitem__) for name, text in files.items()}
    packages = set(map(_package, files.values()))
    # A class in a package cannot use one in none, such as the teacher's.
    if (
        "" in packages
        and len(packages) == 2
        and not any(f"{max(packages)}." in text for text in files.values())
    ):
        files = {
            name: _replaced(_PACKAGE, text, lambda line: "\n" * line.count("\n"))
            for name, text in files.items()
        }
    return files


_SEEDED = {
    "Math.random()": "lti.Launcher.random()",
    "new Random()": "new Random(lti.Launcher.seed())",
    "new java.util.Random()": "new java.util.Random(lti.Launcher.seed())",
}


def _replaced(pattern: re.Pattern[str], source: str, replace: Callable[[str], str]) -> str:
    """Outside comments and strings."""
    pieces, at = [], 0
    for found in pattern.finditer(_code(source)):
        pieces += [source[at : found.start()], replace(found[0])]
        at = found.end()
    return "".join([*pieces, source[at:]])


def _support() -> Recipe:
    files = support_files("Launcher.java")
    return Recipe(files, [*_JAVAC, "-d", _LIBRARY, *files], [f"{_LIBRARY}/"])


def _paths(home: Path) -> list[Path]:
    """Debian links a JDK's settings to a folder in /etc."""
    return [home, (home / "conf/security/java.security").resolve().parents[1]]


TOOLCHAIN = Toolchain(
    programs=("javac", "java"),
    package="default-jdk-headless",
    recipe=_recipe,
    support=_support,
    paths=_paths,
    # With no /proc, the launcher cannot find its own libraries.
    environment=lambda home: {"LD_LIBRARY_PATH": f"{home}/lib"},
    standards=(_DEFAULT, "11", "8"),
    flag=r"-Xlint(?::[a-z,-]+)?|-Werror|-nowarn|-deprecation|-ea",
    example_flags="-Xlint:all -Werror",
    diagnostic=r"^(?P<file>[^:\n]+):(?P<line>\d+): (?:error: )?(?P<text>.+)"
    r"(?:\n.*\n *\^(?P<more>(?:\n  .+)*))?",
    import_line=r"[ \t]*import\s[\w.* ]+;[ \t]*",
    library_names=words(f"{_JUDGING} Arrays Collections Objects"),
    no_value=r"'void' type not allowed here",
    pause=r"(?:\w+|new Scanner\(System\.in\))\.nextLine\(\);\s*(?://.*)?",
    compiler_advice=advice.JAVA_ERRORS,
    crash_advice=advice.JAVA_CRASHES,
    overhead={"cpu_seconds": 0.5, "memory_mb": 640, "processes": 16},
)
