"""Carries calls between two processes, as lines of JSON. Only one of them runs at a time.

Numbers, texts and the like cross as copies. So do lists and other containers, but each message also says how
those have changed, so that a function can change its argument. Any other object stays where it is, and the
other side gets a proxy.
"""

from __future__ import annotations

import json
import signal
import sys
from operator import is_
from typing import Any

from lti_grader.marking.sandbox.inside import values
from lti_grader.marking.sandbox.inside.channel import WORK, place_of
from lti_grader.marking.sandbox.inside.proxies import Proxies

_AS_JSON = {type(None), bool, int, float, str}


class ProgramEnded(BaseException):
    """The other side has gone, or talks nonsense. No test can expect this, as it can an Exception."""


class RpcPeer:
    """One end. A subclass says what the other end may ask, in methods named ``serve_...``."""

    def __init__(self, reading: int, writing: int) -> None:
        self.incoming, self.outgoing = open(reading, "rb"), open(writing, "wb")  # noqa: SIM115
        self.proxies = Proxies(self)
        self.exported: dict[int, Any] = {}
        # By number: a container, and its contents as the other side last knew them.
        self.shared: dict[int, list[Any]] = {}
        self.numbers: dict[int, int] = {}
        self.unsent: list[int] = []
        self.is_broken = False

    def new_number(self) -> int:
        raise NotImplementedError

    def news(self) -> Any:
        """What else the other side must hear with each message."""
        raise NotImplementedError

    def hear(self, news: Any) -> None:
        raise NotImplementedError

    def own_object(self, handle: int) -> Any:
        return self.exported[handle]

    def may_compare(self, proxy: Any) -> bool:
        """Whether the object may itself say how it compares with plain data."""
        return True

    def ask(self, request: str, *arguments: Any) -> Any:
        self.send("ask", (request, *arguments))
        return self.serve_until_answered()

    def serve_until_answered(self) -> Any:
        while True:
            kind, body = self.receive()
            if kind == "return":
                return body
            if kind == "raise":
                error, filename, line = body
                # This gives the error a frame at the line that raised it.
                code = compile("raise error", WORK + filename if filename else "<remote>", "exec")
                exec(code.replace(co_firstlineno=max(1, line)), {"error": error})
            try:
                answer = "return", getattr(self, f"serve_{body[0]}")(*body[1:])
            except BaseException as error:
                answer = "raise", (error, *place_of(error))
            del body
            self.send(*answer)
            del answer

    def send(self, kind: str, body: Any) -> None:
        if self.is_broken:
            raise ProgramEnded
        try:
            encoded = self.encode((body, self.news()))
            message = [kind, encoded, self.changes(), self.dropped()]
            self.outgoing.write(_with_any_integers(json.dumps, message).encode() + b"\n")
            self.outgoing.flush()
        except Exception as error:
            self.is_broken = True
            raise ProgramEnded from error

    def receive(self) -> tuple[str, Any]:
        try:
            kind, encoded, changes, dropped = _with_any_integers(json.loads, self.incoming.readline())
            for number, blueprint, _ in changes:
                if number not in self.shared:
                    container = values.empty_container(*self.decode(blueprint))
                    self.share(number, container, values.contents(container))
            # Decoding can ask the other side, and the containers must not be dropped meanwhile.
            held = {number: entry[0] for number, entry in self.shared.items()}
            # Inner ones come last, and a copy that is built from one needs it whole.
            for number, _, items in reversed(changes):
                values.fill(held[number], self.decode_all(items))
                self.shared.get(number, [None, None])[1] = values.contents(held[number])
            body, news = self.decode(encoded)
            for number in dropped:
                self.unshare(number)
            self.hear(news)
        except Exception as error:
            self.is_broken = True
            raise ProgramEnded from error
        return kind, body

    def share(self, number: int, container: Any, known: list[Any] | None) -> None:
        self.shared[number], self.numbers[id(container)] = [container, known], number

    def unshare(self, number: int) -> None:
        if number in self.shared:
            del self.numbers[id(self.shared.pop(number)[0])]

    def changes(self) -> list[Any]:
        changes, self.unsent = [], list(self.shared)
        # Encoding adds the containers that it meets to this list.
        for number in self.unsent:
            container, known = entry = self.shared[number]
            items = values.contents(container)
            if known is None or len(known) != len(items) or not all(map(is_, known, items)):
                entry[1] = items
                changes.append(
                    [number, self.encode(tuple(values.blueprint(container))), self.encode_all(items)]
                )
        return changes

    def dropped(self) -> list[int]:
        """Stop sharing what nothing here holds, or every call would cost more than the last."""
        dropped = []
        for number in list(self.shared):
            if sys.getrefcount(self.shared[number][0]) <= 2:
                self.unshare(number)
                dropped.append(number)
        return dropped

    def encode_all(self, items: list[Any]) -> list[Any]:
        return items if _AS_JSON.issuperset(map(type, items)) else list(map(self.encode, items))

    def decode_all(self, items: list[Any]) -> list[Any]:
        return items if _AS_JSON.issuperset(map(type, items)) else list(map(self.decode, items))

    def encode(self, value: Any) -> Any:
        if id(value) in self.proxies.handles:
            return ["yours", self.proxies.handles[id(value)]]
        if type(value) in _AS_JSON:
            return value
        if values.is_container(value):
            if id(value) not in self.numbers:
                self.share(number := self.new_number(), value, None)
                self.unsent.append(number)
            return ["shared", self.numbers[id(value)]]
        if copy := values.serialise(value):
            return ["copy", copy[0], self.encode_all(copy[1])]
        if isinstance(value, type):
            is_built_in = values.BUILT_IN_TYPES.get(value.__name__) is value
            return ["type", value.__name__] if is_built_in else ["class", self.proxies.describe(value)]
        self.exported[id(value)] = value
        return ["object", id(value), self.proxies.describe(type(value))]

    def decode(self, encoded: Any) -> Any:
        if type(encoded) in _AS_JSON:
            return encoded
        kind, first, *rest = encoded
        if kind == "yours":
            return self.own_object(first)
        if kind == "shared":
            return self.shared[first][0]
        if kind == "copy":
            return values.deserialise(first, self.decode_all(rest[0]))
        if kind == "type":
            return values.BUILT_IN_TYPES[first]
        return self.proxies.mirror(first) if kind == "class" else self.proxies.instance(first, rest[0])


def _with_any_integers(convert: Any, argument: Any) -> Any:
    limit = getattr(sys, "get_int_max_str_digits", int)()
    if not limit:
        return convert(argument)
    sys.set_int_max_str_digits(0)
    try:
        return convert(argument)
    finally:
        sys.set_int_max_str_digits(limit)


def start_clock(seconds: float, folder: str) -> None:
    """After this much CPU time, raise TimeoutError in the folder's code, but never within a message."""

    def interrupt(_: int, frame: Any) -> None:
        while frame and frame.f_globals is not globals():
            if frame.f_code.co_filename.startswith(folder):
                raise TimeoutError
            frame = frame.f_back

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.01)
