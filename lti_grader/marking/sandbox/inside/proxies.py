"""Stand-ins for another process's objects.

Each class has a mirror here with the same name and bases, so that ``isinstance`` and ``except`` work.
"""

from __future__ import annotations

import operator
import types
from typing import TYPE_CHECKING, Any

from lti_grader.marking.sandbox.inside.values import BUILT_IN_TYPES

if TYPE_CHECKING:
    from lti_grader.marking.sandbox.inside.rpc import RpcPeer

_ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "matmul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
]
_WITH_AN_OPERAND = {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains")}
_WITH_AN_OPERAND |= {f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r")}
_OTHERS = (
    "call get len iter next reversed getitem setitem delitem enter exit bool hash int float complex index "
    "round abs neg pos invert floor ceil trunc fspath bytes"
)
_ALWAYS = ["__repr__", "__str__", "__format__"]
SPECIAL_METHODS = {*_WITH_AN_OPERAND, *_ALWAYS, *(f"__{name}__" for name in _OTHERS.split())}
SPECIAL_METHODS |= {f"__i{name}__" for name in _ARITHMETIC}
_LOCAL = {
    "__traceback__",
    "__cause__",
    "__context__",
    "__suppress_context__",
    "with_traceback",
    "__copy__",
    "__deepcopy__",
}
_CODE_TYPES: tuple[type, ...] = (
    types.FunctionType,
    types.MethodType,
    types.GeneratorType,
    types.CodeType,
    property,
)
_RESEMBLED: dict[str, type] = {**BUILT_IN_TYPES, **{kind.__name__: kind for kind in _CODE_TYPES}}


class Proxies:
    def __init__(self, peer: RpcPeer) -> None:
        self.peer = peer
        self.by_handle: dict[int, Any] = {}
        self.handles: dict[int, int] = {}
        self.descriptions: dict[int, Any] = {}
        self.metaclass: Any = self._metaclass()

    def describe(self, kind: type) -> Any:
        """What the other side needs to mirror one of this side's classes."""
        if id(kind) in self.handles:
            return {"yours": self.handles[id(kind)]}
        if issubclass(kind, BaseException) and BUILT_IN_TYPES.get(kind.__name__) is kind:
            return {"error": kind.__name__}
        if id(kind) not in self.descriptions:
            self.peer.exported[id(kind)] = kind
            members = vars(kind).items()
            self.descriptions[id(kind)] = {
                "handle": id(kind),
                "name": kind.__name__,
                "doc": kind.__doc__
                if kind.__module__ != "builtins" and isinstance(kind.__doc__, str)
                else None,
                "bases": [self.describe(base) for base in kind.__bases__ if base is not object],
                "methods": [
                    name for name, member in members if callable(member) and not isinstance(member, type)
                ],
                "resembles": next(
                    (one.__name__ for one in kind.__mro__[:-1] if one in _RESEMBLED.values()), None
                ),
            }
        return self.descriptions[id(kind)]

    def keep(self, handle: int, proxy: Any) -> Any:
        self.by_handle[handle], self.handles[id(proxy)] = proxy, handle
        return proxy

    def instance(self, handle: int, description: Any) -> Any:
        if handle in self.by_handle:
            return self.by_handle[handle]
        mirror = self.mirror(description)
        if id(mirror) not in self.handles:
            raise TypeError("An object of one side's class cannot live on the other.")
        root = next(base for base in mirror.__mro__ if type(base) is not self.metaclass)
        return self.keep(handle, root.__new__(mirror))

    def mirror(self, description: Any) -> Any:
        if "yours" in description:
            return self.peer.own_object(description["yours"])
        if "error" in description:
            return BUILT_IN_TYPES[description["error"]]
        handle = description["handle"]
        if handle not in self.by_handle:
            names = [name for name in description["methods"] if name in SPECIAL_METHODS or name[:2] != "__"]
            members = {name: self._method(handle, name) for name in [*names, *_ALWAYS, "__init__"]}
            members.update(
                self._attributes(_RESEMBLED.get(description["resembles"])), __doc__=description["doc"]
            )
            bases = tuple(map(self.mirror, description["bases"]))
            self.keep(handle, type.__new__(self.metaclass, description["name"], bases, members))
        return self.by_handle[handle]

    def _method(self, owner: int, name: str) -> Any:
        def method(proxy: Any, /, *arguments: Any, **options: Any) -> Any:
            is_with_data = name in _WITH_AN_OPERAND and id(arguments[0]) not in self.handles
            if is_with_data and not self.peer.may_compare(proxy):
                return self._operate_here(proxy, name, arguments[0])
            return self.peer.ask("method", proxy, name, owner, arguments, tuple(options.items()))

        return method

    def _operate_here(self, proxy: Any, name: str, other: Any) -> Any:
        """Work on the object's plain value, so that one which claims to equal anything gains nothing."""
        value = self.peer.ask("plain", proxy)
        if id(value) in self.handles:
            return other in iter(proxy) if name == "__contains__" else NotImplemented
        if hasattr(operator, name):
            return getattr(operator, name)(value, other)
        return getattr(operator, f"__{name[3:]}")(other, value)

    def _attributes(self, resembled: type | None) -> dict[str, Any]:
        ask = self.peer.ask

        def get(proxy: Any, name: str) -> Any:
            if name == "__class__":
                return resembled if resembled and not issubclass(resembled, BaseException) else type(proxy)
            return object.__getattribute__(proxy, name) if name in _LOCAL else ask("get", proxy, name)

        def put(proxy: Any, name: str, value: Any) -> None:
            if name in _LOCAL:
                return BaseException.__setattr__(proxy, name, value)
            return ask("set", proxy, name, value)

        return {
            "__getattribute__": get,
            "__setattr__": put,
            "__delattr__": lambda proxy, name: ask("delete", proxy, name),
            "__dir__": lambda proxy: ask("dir", proxy),
            "__copy__": lambda proxy: ask("copy", proxy, "copy"),
            "__deepcopy__": lambda proxy, memo: ask("copy", proxy, "deepcopy"),
        }

    def _metaclass(self) -> type:
        ask = self.peer.ask

        class Mirror(type):
            def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
                """A subclass that is written on this side is made on the other."""
                cell = members.pop("__classcell__", types.CellType())
                cell.cell_contents = ask("subclass", name, bases, tuple(members.items()))
                return cell.cell_contents

            def __getattribute__(cls, name: str) -> Any:
                is_remote = (
                    name in ("__dict__", "__annotations__", "__dataclass_fields__") or name[:2] != "__"
                )
                if is_remote and name != "mro":
                    return ask("get", cls, name)
                return super().__getattribute__(name)

            def __call__(cls, /, *arguments: Any, **options: Any) -> Any:
                return ask("call", cls, arguments, tuple(options.items()))

            def __setattr__(cls, name: str, value: Any) -> None:
                ask("set", cls, name, value)

            def __delattr__(cls, name: str) -> None:
                ask("delete", cls, name)

            def __dir__(cls) -> Any:
                return ask("dir", cls)

            def __iter__(cls) -> Any:
                return ask("iterate", cls)

        return Mirror
