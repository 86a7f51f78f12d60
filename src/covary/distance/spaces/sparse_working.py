"""How the distance between two texts, sets or sparse rows comes about, item by item."""

from collections.abc import Hashable

import numpy as np

from covary._display.blocks import Block, Grid, shortened
from covary.distance.items.reading import Items
from covary.distance.spaces.equations import MOST_ROWS_SHOWN, cosine_equation, precise_equation
from covary.messages import listed


def explain_items(pair: Items, names: tuple[str, str], *, is_cosine: bool) -> list[Block]:
    """The items that two records share and do not, and the formula with their numbers in it."""
    if pair.missing.any():
        return []
    a = _amounts_by_item(pair, 0)
    b = _amounts_by_item(pair, 1)
    if not (is_cosine or a or b):
        return ["Both are empty, so they are alike."]

    shared = sorted(a.keys() & b.keys(), key=str)
    groups = {
        "In both": shared,
        f"Only in {names[0]}": sorted(a.keys() - b.keys(), key=str),
        f"Only in {names[1]}": sorted(b.keys() - a.keys(), key=str),
    }
    steps: list[Block] = [
        f"{label}: {listed(items, MOST_ROWS_SHOWN) or 'nothing'}." for label, items in groups.items()
    ]

    if not is_cosine:
        text = "distance = 1 − in both ÷ in either = 1 − # ÷ #"
        latex = r"d = 1 - \frac{|A \cap B|}{|A \cup B|} = 1 - \frac{#}{#}"
        return [*steps, precise_equation(text, latex, len(shared), len(a | b))]

    if shared:
        rows = [[str(item), a[item], b[item], a[item] * b[item]] for item in shared]
        steps.append(Grid(["", *names, "product"], shortened(rows, MOST_ROWS_SHOWN)))
    lengths = (np.hypot.reduce(list(record.values()), initial=0.0) for record in (a, b))
    return [*steps, cosine_equation(sum(a[item] * b[item] for item in shared), *lengths)]


def _amounts_by_item(items: Items, row: int) -> dict[Hashable, float]:
    entries = slice(*items.amounts.indptr[row : row + 2])
    indices = items.amounts.indices[entries].tolist()
    amounts = items.amounts.data[entries].tolist()
    return {items.names[index]: amount for index, amount in zip(indices, amounts, strict=True)}
