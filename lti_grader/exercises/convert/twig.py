"""One variant of a randomised CodeRunner question. Simple Twig is also Jinja."""

import json
import random
import zlib
from collections.abc import Callable
from typing import Any

from jinja2 import StrictUndefined, TemplateError, nodes
from jinja2.sandbox import SandboxedEnvironment

from lti_grader.exercises.convert.conversion import NotConvertible

# With no loop, filter or product, a template cannot take long or grow large.
_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.Assign, nodes.Name, nodes.Const, nodes.Call),
    *(nodes.List, nodes.Dict, nodes.Pair, nodes.Getitem, nodes.Getattr, nodes.Add, nodes.Sub, nodes.Neg),
)
_LONGEST_VALUE = 1000


def variant_of(parameters: str) -> Callable[[str], str]:
    """A function that fills a question's texts in with one draw of its parameters, the same each time."""
    dice = random.Random(zlib.crc32(parameters.encode()))

    def draw(among: int | list[Any]) -> Any:
        return dice.randint(0, among) if isinstance(among, int) else dice.choice(among)

    try:
        values = json.loads(_render(parameters, {"random": draw}) or "{}")
    except (ValueError, RecursionError) as error:
        raise _beyond_us() from error
    if not isinstance(values, dict):
        raise _beyond_us()
    return lambda text: _render(text, {**values, "QUESTION": {"parameters": values}})


class _PlainValues(SandboxedEnvironment):
    """Adds only numbers, and reaches no method."""

    intercepted_binops = frozenset("+-")

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return False

    def wrap_str_format(self, value: Any) -> None:
        return None

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if not all(isinstance(one, int | float) for one in (left, right)):
            raise TypeError(operator)
        return super().call_binop(context, operator, left, right)


def _render(text: str, values: dict[str, Any]) -> str:
    jinja = _PlainValues(undefined=StrictUndefined, finalize=_short_value, keep_trailing_newline=True)
    jinja.globals.clear()
    try:
        template = jinja.parse(text)
        if not all(isinstance(node, _ALLOWED) for node in template.find_all(nodes.Node)):
            raise _beyond_us()
        return jinja.from_string(template).render(values)
    except (TemplateError, TypeError, ValueError, LookupError, RecursionError) as error:
        raise _beyond_us() from error


def _short_value(value: object) -> object:
    if not isinstance(value, str | int | float) or len(str(value)) > _LONGEST_VALUE:
        raise TypeError(value.__class__)
    return value


def _beyond_us() -> NotConvertible:
    return NotConvertible("It is randomised by Twig code that cannot be run here.")
