"""HTML: a page that needs no network and runs nothing, or a table for a notebook."""

from collections.abc import Sequence
from functools import cache

import jinja2

from covary._display.text import printable
from covary.export.exhibit import Exhibit, lines_of


def render(exhibits: Sequence[Exhibit]) -> bytes:
    return _template().render(exhibits=exhibits, is_page=True).encode()


def fragment(exhibits: Sequence[Exhibit]) -> str:
    return _template().render(exhibits=exhibits, is_page=False)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covary.export", "formats"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(lines=lines_of, printable=printable)
    return environment.get_template("exhibits.html.jinja")
