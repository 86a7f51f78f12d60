"""Tables that the report's tests share."""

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
