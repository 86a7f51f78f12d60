"""The analysis as one HTML page that needs nothing outside itself."""

from __future__ import annotations

import base64
import hashlib
import html
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from covary._display.text import printable
from covary._io.atomic import write_text
from covary.analysis.analyze import FIRST_SCREEN
from covary.messages import counted
from covary.report.column_list import column_rows
from covary.report.driver_list import driver_list
from covary.report.method import method_of
from covary.report.model_tables import model_tables
from covary.report.pairs import pair_data
from covary.report.plots import picture_plot
from covary.report.privacy import FEWEST_FOR_PICTURES

if TYPE_CHECKING:
    from covary.analysis.analyze import Analysis

_FOLDER = Path(__file__).parent
_SCRIPTS = ("page.js", "pair.js", "heatmap.js")


def save_report(analysis: Analysis, path: str | os.PathLike[str]) -> None:
    write_text(path, report_html(analysis))


def notebook_frame(analysis: Analysis) -> str:
    """The frame has no origin, so the page and the notebook cannot reach each other."""
    return (
        '<iframe title="covary report" sandbox="allow-scripts" '
        f'style="width:100%;height:760px;border:0" srcdoc="{html.escape(report_html(analysis))}"></iframe>'
    )


def report_html(analysis: Analysis) -> str:
    style, script = _asset("report.css"), Markup("\n").join(map(_asset, _SCRIPTS))
    page = _environment().get_template("page.html")
    return page.render(
        analysis=analysis,
        first_screen=FIRST_SCREEN,
        has_pictures=analysis.rows >= FEWEST_FOR_PICTURES,
        findings=[(finding, picture_plot(finding.picture)) for finding in analysis.findings],
        drivers=driver_list(analysis),
        pairs=pair_data(analysis),
        models=model_tables(analysis),
        columns=column_rows(analysis),
        method=method_of(analysis),
        style=style,
        script=script,
        policy=_policy(style, script),
    )


def _policy(style: str, script: str) -> str:
    """A Content-Security-Policy that runs this style and this script, and fetches nothing."""

    def digest(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {digest(style)}; script-src {digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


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
        finalize=_shown,
        auto_reload=False,
        optimized=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"counted": counted, "naming": _naming}
    return environment


def _shown(value: object) -> object:
    """Control and direction characters are spelled out, so that a name cannot reorder its neighbours."""
    if isinstance(value, float):
        return round(value, 2)
    return printable(value) if type(value) is str else value


def _naming(sentence: str, names: Sequence[str]) -> Markup:
    """A sentence with its columns' names marked, each keeping its own writing direction."""
    known = sorted(filter(str.strip, names), key=len, reverse=True)
    choices = "|".join(re.escape(name) for name in known if name in sentence)
    pieces = re.split(rf"(?<![\w.])({choices})(?!\.?\w)", sentence) if choices else [sentence]
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(piece) if place % 2 else _unbroken(piece)
        for place, piece in enumerate(map(printable, pieces))
    )


def _unbroken(words: str) -> Markup:
    """A line never breaks inside "r = +0.14"."""
    return Markup(re.sub(r"\br = \S+", r'<span class="whole">\g<0></span>', str(escape(words))))
