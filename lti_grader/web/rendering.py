"""Bootstrap, and the filters that turn users' code and prose into safe markup."""

import difflib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from flask import Flask, url_for
from flask_bootstrap import Bootstrap5
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from lti_grader.languages import PYTHON, Language, all_languages, language_of_file
from lti_grader.web.maths import dollars, mathml

STATIC = Path(__file__).with_name("static")
# Longer code is shown whole but plain, so that one huge file cannot hold up a web process.
MAX_HIGHLIGHTED_CHARACTERS = 50_000
MAX_COMPARED_LINES = 2_000
CONTEXT_LINES = 3

_TOKEN_CLASSES = (
    (Comment, "tok-comment"),
    (String, "tok-string"),
    (Number, "tok-number"),
    (Keyword, "tok-keyword"),
    (Operator.Word, "tok-keyword"),
    (Name.Builtin, "tok-builtin"),
    (Name.Function, "tok-name"),
    (Name.Class, "tok-name"),
)


def init_app(app: Flask) -> None:
    app.config.update(BOOTSTRAP_SERVE_LOCAL=True, SEND_FILE_MAX_AGE_DEFAULT=24 * 3600)
    Bootstrap5(app)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(asset=asset, diff_lines=diff_lines)
    app.jinja_env.filters.update(code_lines=code_lines, markdown=markdown)


def asset(filename: str) -> str:
    """A static file's URL, which changes with the file so that browsers may keep it."""
    return url_for("static", filename=filename, v=_fingerprint(filename))


@cache
def _fingerprint(filename: str) -> str:
    return hashlib.sha256((STATIC / filename).read_bytes()).hexdigest()[:10]


def code_lines(source: str, filename: str | None = None) -> list[Markup]:
    """Source as markup, an item a line, highlighted in the language that the file's name says."""
    plain = _lines(source)
    if len(source) > MAX_HIGHLIGHTED_CHARACTERS:
        return [escape(line) for line in plain]
    lines: list[list[str]] = [[]]
    for kind, text in _lexer(language_of_file(filename or "") or PYTHON).get_tokens(source):
        css = _token_class(kind)
        for position, piece in enumerate(text.split("\n")):
            if position:
                lines.append([])
            if piece:
                lines[-1].append(f'<span class="{css}">{escape(piece)}</span>' if css else escape(piece))
    return [Markup("".join(pieces)) for pieces in lines[: len(plain)]]


@cache
def _lexer(language: Language) -> Any:
    return get_lexer_by_name(language.aliases[0], stripnl=False)


def _lines(source: str) -> list[str]:
    # Not splitlines(), which also breaks at form feeds and would disagree with Python's line numbers.
    return source.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


@cache
def _token_class(kind: Any) -> str:
    return next((css for family, css in _TOKEN_CLASSES if kind in family), "")


class SourceDiffLine(NamedTuple):
    kind: Literal["same", "added", "removed", "gap"]
    old_number: int | None = None
    new_number: int | None = None
    code: Markup = Markup()


def diff_lines(old: str, new: str, filename: str | None = None) -> list[SourceDiffLine] | None:
    """The changed lines with some context: empty if nothing changed, None if too long to compare."""
    before, after = _lines(old), _lines(new)
    if before == after:
        return []
    if max(len(before), len(after)) > MAX_COMPARED_LINES:
        return None
    old_code, new_code = code_lines(old, filename), code_lines(new, filename)
    lines: list[SourceDiffLine] = []
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT_LINES):
        if lines:
            lines.append(SourceDiffLine("gap"))
        lines.extend(_hunk(group, old_code, new_code))
    return lines


def _hunk(
    group: Sequence[tuple[str, int, int, int, int]], old: list[Markup], new: list[Markup]
) -> Iterator[SourceDiffLine]:
    for change, old_start, old_end, new_start, new_end in group:
        old_range, new_range = range(old_start, old_end), range(new_start, new_end)
        if change == "equal":
            yield from (
                SourceDiffLine("same", i + 1, j + 1, new[j])
                for i, j in zip(old_range, new_range, strict=True)
            )
        else:
            yield from (SourceDiffLine("removed", i + 1, None, old[i]) for i in old_range)
            yield from (SourceDiffLine("added", None, j + 1, new[j]) for j in new_range)


def markdown(text: str | None, images: Mapping[str, str] | None = None) -> Markup:
    """Markdown with maths, and with no raw HTML or image but these. Links open outside the LMS's frame."""
    tokens = _MARKDOWN.parse(text or "")
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page owns the first two levels.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "text-end")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs.update(target="_blank", rel="noopener noreferrer")
    drawn = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {"images": images or {}})
    return Markup(f'<div class="prose">{drawn}</div>')


def _image(_: RendererHTML, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    """One from elsewhere shows only its description, since a page loads nothing foreign."""
    token = tokens[index]
    url = env["images"].get(unquote(str(token.attrs["src"])))
    return str(Markup('<img src="{}" alt="{}">').format(url, token.content) if url else escape(token.content))


def _formula(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    if token.type == "math_inline":
        return str(mathml(token.content, block=False))
    return f'<span class="formula" tabindex="0">{mathml(token.content.strip(), block=True)}</span>'


def _code_block(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    label = token.info.strip().lower()
    language = next((one for one in all_languages().values() if label in one.aliases), None)
    code = "\n".join(code_lines(token.content, language.filename)) if language else escape(token.content)
    return f"<pre><code>{code}</code></pre>"


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_MARKDOWN.use(dollars)
for _kind in ("math_inline", "math_inline_double", "math_block"):
    _MARKDOWN.add_render_rule(_kind, _formula)
_MARKDOWN.add_render_rule("image", _image)
_MARKDOWN.add_render_rule("fence", _code_block)
