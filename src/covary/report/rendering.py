"""Fill a template, to give one HTML page that needs nothing outside itself.

A page's template extends `base.html`, which holds the style, the scripts and the policy that allows them.
"""

from __future__ import annotations

import base64
import hashlib
import html
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from covary._display.text import printable
from covary.export.exhibit import lines_of
from covary.messages import counted
from covary.report.plots import across
from covary.report.privacy import FEWEST_FOR_PICTURES

_FOLDER = Path(__file__).parent
_SCRIPTS = ("page.js", "copy.js", "pair.js", "heatmap.js", "explorer.js")


def render(template: str, *, rows: int, **content: object) -> str:
    """The page for a table of this many rows. `content` is what the template takes: see `records.py`."""
    style = _asset("report.css")
    script = Markup("\n").join(map(_asset, _SCRIPTS))
    return (
        _environment()
        .get_template(template)
        .render(
            content,
            rows=rows,
            has_pictures=rows >= FEWEST_FOR_PICTURES,
            style=style,
            script=script,
            policy=_content_security_policy(style, script),
        )
    )


def notebook_frame(page: str) -> str:
    """The page in a frame that has no origin, so that it and the notebook are sealed from each other."""
    return (
        '<iframe title="covary report" sandbox="allow-scripts" '
        f'style="width:100%;height:760px;border:0" srcdoc="{html.escape(page)}"></iframe>'
    )


def _content_security_policy(style: str, script: str) -> str:
    """It runs this style and this script, and fetches nothing."""
    return (
        f"default-src 'none'; style-src {_hash_source(style)}; script-src {_hash_source(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _asset(name: str) -> Markup:
    return Markup((_FOLDER / "assets" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
        auto_reload=False,
        optimized=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"counted": counted, "naming": _mark_names}
    environment.globals |= {"across": across, "lines_of": lines_of}
    return environment


def _finalize(value: object) -> object:
    """Round positions. Spell out control and direction characters, or a name could reorder its neighbours."""
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _mark_names(sentence: str, names: Sequence[str], code: Sequence[str] = ()) -> Markup:
    """A sentence with its code marked, and its columns' names, each keeping its own writing direction."""
    if code:
        parts = re.split(f"({'|'.join(map(re.escape, sorted(code, key=len, reverse=True)))})", sentence)
        return Markup().join(
            Markup("<code>{}</code>").format(printable(part)) if index % 2 else _mark_names(part, names)
            for index, part in enumerate(parts)
        )

    present = sorted((name for name in names if name.strip() and name in sentence), key=len, reverse=True)
    pieces = [sentence]
    if present:
        pieces = re.split(rf"(?<![\w.])({'|'.join(map(re.escape, present))})(?!\.?\w)", sentence)

    # The pieces are words and names by turns.
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(piece) if index % 2 else _keep_correlations_whole(piece)
        for index, piece in enumerate(map(printable, pieces))
    )


def _keep_correlations_whole(words: str) -> Markup:
    """A line never breaks inside "r = +0.14"."""
    return Markup(re.sub(r"\br = \S+", r'<span class="whole">\g<0></span>', str(escape(words))))
