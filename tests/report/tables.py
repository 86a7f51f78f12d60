"""Tables that the report's tests share, and a way to read their pages."""

import lxml.html
import numpy as np
import polars as pl

from tests.reference import PROJECT

EXAMPLE = PROJECT / "examples" / "waiting_list.csv"
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</style></title></pre><!--",
    "it's {{ 7 * 7 }} {% raw %} ${1} \\n",
    "datum['a.b'][0]",
    "=1+1",
    "__proto__",
    "גיל המטופל",
    "long" * 150,
]


def hostile():
    """Every name is also a level, and every column is linked, so that all reach every part of the page."""
    random = np.random.default_rng(0)
    level = random.integers(0, len(HOSTILE), 600)
    numbers = {name: level + random.normal(0, 1 + index, 600) for index, name in enumerate(HOSTILE[1:], 1)}
    return pl.DataFrame({HOSTILE[0]: [HOSTILE[index] for index in level], **numbers})


def wide(columns, rows=300):
    random = np.random.default_rng(1)
    factors = random.normal(size=(10, rows))
    return {f"x{k}": factors[k % 10] + random.normal(size=rows) for k in range(columns)}


def page_of(analysis):
    return lxml.html.fromstring(analysis._report_html())


def text_of(node):
    return " ".join(node.text_content().split())


def cells_of(node):
    """The text of each cell of each row in the bodies of its tables."""
    return [[text_of(cell) for cell in row] for row in node.iterfind(".//tbody/tr")]


def read_number(text):
    number = float(text.replace("−", "-").replace(",", "").removesuffix("%"))
    return number / 100 if text.endswith("%") else number
