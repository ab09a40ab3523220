"""The values that cross between a pytest file and the student's code as copies.

Each is rebuilt from plain parts by a constructor named here, so nothing that arrives can choose what runs.
"""

from __future__ import annotations

import builtins
import collections
import sys
from importlib import import_module
from itertools import chain
from typing import Any

_DATA_TYPES: Any = (
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    bytearray,
    list,
    tuple,
    dict,
    set,
    frozenset,
    range,
)
_ERRORS = [one for one in vars(builtins).values() if isinstance(one, type) and issubclass(one, BaseException)]
BUILT_IN_TYPES: dict[str, type] = {one.__name__: one for one in (*_DATA_TYPES, *_ERRORS, object, type(None))}
_MAPPINGS = (dict, collections.Counter, collections.OrderedDict, collections.defaultdict)
_CONTAINERS = {one.__name__: one for one in (list, set, bytearray, collections.deque, *_MAPPINGS)}


def _library(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


def _table(columns: Any, index: Any, series: Any) -> Any:
    table = _library("pandas.DataFrame")(dict(enumerate(series)), index=index)
    return table.set_axis(columns, axis=1)


def _index(items: Any, dtype: str, names: Any) -> Any:
    if len(names) > 1:
        return _library("pandas.MultiIndex").from_tuples(items, names=names)
    return _library("pandas.Index")(items, dtype=dtype, name=names[0])


def _parsed(name: str) -> tuple[Any, Any]:
    return lambda value: [value.isoformat()], lambda text: _library(name).fromisoformat(text)


def _spelled(name: str) -> tuple[Any, Any]:
    return lambda value: [str(value)], lambda text: _library(name)(text)


_INDEX = (lambda index: [index.tolist(), str(index.dtype), list(index.names)], _index)
# By top-level module and class: how a value is taken apart, and how it is put together.
_COPIES: dict[str, tuple[Any, Any]] = {
    "builtins.tuple": (list, lambda *items: items),
    "builtins.frozenset": (list, lambda *items: frozenset(items)),
    "builtins.bytes": (lambda value: [value.hex()], bytes.fromhex),
    "builtins.complex": (lambda value: [value.real, value.imag], complex),
    "builtins.range": (lambda value: [value.start, value.stop, value.step], range),
    "builtins.slice": (lambda value: [value.start, value.stop, value.step], slice),
    "builtins.mappingproxy": (lambda value: [dict(value)], dict),
    "builtins.NotImplementedType": (lambda value: [], lambda: NotImplemented),
    "builtins.ellipsis": (lambda value: [], lambda: ...),
    "decimal.Decimal": _spelled("decimal.Decimal"),
    "fractions.Fraction": _spelled("fractions.Fraction"),
    "pathlib.PosixPath": _spelled("pathlib.Path"),
    "datetime.date": _parsed("datetime.date"),
    "datetime.time": _parsed("datetime.time"),
    "datetime.datetime": _parsed("datetime.datetime"),
    "datetime.timedelta": (
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda *parts: _library("datetime.timedelta")(*parts),
    ),
    "inspect.Signature": (
        lambda value: [
            (one.name, int(one.kind), one.default is not one.empty and [one.default])
            for one in value.parameters.values()
        ],
        lambda *parameters: _library("inspect.Signature")([_parameter(*one) for one in parameters]),
    ),
    "numpy.generic": (
        lambda value: [value.item(), str(value.dtype)],
        lambda item, dtype: _library("numpy.array")(item, dtype)[()],
    ),
    "pandas.Timestamp": _spelled("pandas.Timestamp"),
    "pandas.Series": (
        lambda value: [value.tolist(), value.index, str(value.dtype), value.name],
        lambda *parts: _library("pandas.Series")(*parts),
    ),
    "pandas.DataFrame": (
        lambda value: [value.columns, value.index, [one for _, one in value.items()]],
        _table,
    ),
    **{f"pandas.{kind}Index": _INDEX for kind in ("", "Range", "Multi", "Datetime", "Categorical")},
}


def _parameter(name: str, kind: int, default: Any) -> Any:
    return _library("inspect.Parameter")(name, kind, **({"default": default[0]} if default else {}))


def serialise(value: Any) -> tuple[str, list[Any]] | None:
    kind = type(value)
    if issubclass(kind, BaseException) and BUILT_IN_TYPES.get(kind.__name__) is kind:
        return kind.__name__, list(value.__reduce__()[1]) if kind is not AttributeError else list(value.args)
    name = f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"
    if name.startswith("numpy.") and issubclass(kind, sys.modules["numpy"].generic):
        name = "numpy.generic"
    return (name, _COPIES[name][0](value)) if name in _COPIES else None


def deserialise(name: str, parts: list[Any]) -> Any:
    if name in _COPIES:
        return _COPIES[name][1](*parts)
    if not issubclass(BUILT_IN_TYPES[name], BaseException):
        raise ValueError(name)
    return BUILT_IN_TYPES[name](*parts)


def is_container(value: Any) -> bool:
    """Whether it can change in place, so that both sides' copies must be kept alike."""
    kind = type(value)
    return _CONTAINERS.get(kind.__name__) is kind or kind is getattr(
        sys.modules.get("numpy"), "ndarray", None
    )


def blueprint(container: Any) -> list[Any]:
    """The arguments for ``empty_container``."""
    name = type(container).__name__
    if name == "ndarray":
        return [name, container.shape, str(container.dtype)]
    return [
        name,
        *{
            "deque": ["", getattr(container, "maxlen", None)],
            "defaultdict": [getattr(container, "default_factory", None)],
        }.get(name, []),
    ]


def empty_container(name: str, *arguments: Any) -> Any:
    return (_library("numpy.zeros") if name == "ndarray" else _CONTAINERS[name])(*arguments)


def contents(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return list(chain.from_iterable(container.items()))
    return container.ravel().tolist() if hasattr(container, "ravel") else list(container)


def fill(container: Any, items: list[Any]) -> None:
    if hasattr(container, "ravel"):
        if container.flags.writeable:
            container.flat = items
        return
    # Hashing a proxy asks the other side, which must not find the container half filled.
    whole: Any = items
    if isinstance(container, (dict, set)):
        whole = dict(zip(items[::2], items[1::2])) if isinstance(container, dict) else set(items)  # noqa: B905
    container.clear()
    (container.update if isinstance(container, (dict, set)) else container.extend)(whole)


def plain(value: Any) -> Any:
    """A subclass of a built-in type, such as a named tuple, as that type. Anything else stays as it is."""
    if isinstance(value, (type({}.keys()), type({}.items()))):
        return set(value)
    if isinstance(value, str):
        return str.__str__(value)
    return next((kind(value) for kind in _DATA_TYPES if isinstance(value, kind)), value)
