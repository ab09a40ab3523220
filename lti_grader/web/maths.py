"""LaTeX as MathML, which browsers draw and screen readers speak with no script or font of ours."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath.index import dollarmath_plugin, math_inline_dollar

MAX_CHARACTERS = 2000
_ELEMENTS = {
    *("math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mstyle", "mpadded", "mphantom", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "columnalign", "notation"),
    *("stretchy", "fence", "form", "accent", "movablelimits", "lspace", "rspace", "minsize", "maxsize"),
    "width",
}
_RUNS_INTO_CODE = re.compile(r"\$[^$`]*`")


def dollars(parser: MarkdownIt) -> None:
    """Read ``$...$`` and ``$$...$$`` as maths, so that "$5 or $10" and a dollar in code stay as they are."""
    formula = math_inline_dollar(allow_space=False, allow_digits=False, allow_double=True)

    def outside_code(state: StateInline, silent: bool) -> bool:
        return not _RUNS_INTO_CODE.match(state.src, state.pos) and formula(state, silent)

    parser.use(dollarmath_plugin, allow_labels=False)
    parser.inline.ruler.at("math_inline", outside_code)


@lru_cache(maxsize=1024)
def mathml(latex: str, *, block: bool) -> Markup:
    """Convert a LaTeX formula. A formula that cannot be read is shown as it was written."""
    if len(latex) <= MAX_CHARACTERS:
        try:
            return _markup(convert_to_element(latex, display="block" if block else "inline"))
        except Exception:  # The converter's errors have no common base.
            pass
    return Markup("<code>{}</code>").format(latex)


def _markup(element: Element) -> Markup:
    r"""The converter's own output leaves the contents of \text unescaped, and lets \href make links."""
    tag = element.tag if element.tag in _ELEMENTS else "mrow"
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value) for name, value in element.items() if name in _ATTRIBUTES
    )
    inside = escape(html.unescape(element.text or "")) + Markup().join(map(_markup, element))
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, inside)
