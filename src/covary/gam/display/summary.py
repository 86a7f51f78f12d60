"""What an additive model prints: its score, its columns by importance, and its pairs."""

from __future__ import annotations

import math

import numpy as np

from covary._display.blocks import Block, Grid, Heading, cell_text, clipped, percent, shortened
from covary._numeric.arrays import Vector
from covary.gam.fit.fitted import FittedTerm, shares_of
from covary.gam.results.curves import values_of
from covary.gam.results.numbers import AdditiveResults
from covary.messages import Cell, Message, counted

_DIGITS = 3
_LONGEST_LEVEL = 24
_TAIL = 0.02
"""A curve is described without this share of the rows at each end."""
_TURN = 0.2
"""A curve turns if it goes back by this share of its range."""
_MOST_COLUMNS = 30
_MOST_PAIRS_TOLD = 3
_TURNS = {(1,): "rises", (-1,): "falls", (1, -1): "rises, then falls", (-1, 1): "falls, then rises"}


def additive_blocks(model: AdditiveResults) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"Additive model of {model.target}, on {counted(model.n, 'row')}"),
        model.held_out.sentence(),
        _columns_table(model),
        Message(
            "Importance is the share of the fit that is lost without the column. {scale}",
            code="legend",
            scale=scale_sentence(model),
        ),
    ]
    for group, share in model.importance.items():
        if isinstance(group, tuple):
            text = (
                "{columns:listed} are near copies, which stand in for each other. Together they have {share}."
            )
            blocks.append(Message(text, code="near_copies", columns=group, share=percent(share).text))
    return [*blocks, *_pair_blocks(model)]


def scale_sentence(model: AdditiveResults) -> Message:
    if model.classes:
        return Message(
            "Effects add to each class's score. Two scores differ by the log odds of one class to the other.",
            code="scale",
        )
    if model.positive is not None:
        return Message(
            "Effects add to the log odds of {target} = {level}.",
            code="scale",
            target=model.target,
            level=Cell(model.positive),
        )
    if model.family == "poisson":
        return Message(
            "Effects add to the log of the mean of {target}, so they multiply it.",
            code="scale",
            target=model.target,
        )
    return Message("Effects are in the units of {target}.", code="scale", target=model.target)


def curves_by_importance(model: AdditiveResults) -> list[list[FittedTerm]]:
    """Each feature's term in every fit."""
    by_fit = [[term for term in fit.terms if len(term.grid) == 1] for fit in model._predictor.fits]
    order = list(model.importance)
    features = map(list, zip(*by_fit, strict=True))
    return sorted(features, key=lambda terms: order.index(terms[0].grid[0].feature.column.name))


def _columns_table(model: AdditiveResults) -> Grid:
    features = curves_by_importance(model)
    greatest = max(_range_of(term) for terms in features for term in terms)
    decimals = _DIGITS - 1 - math.floor(math.log10(greatest)) if 0 < greatest < math.inf else 0
    paired = {name for pair in model.pairs for name in pair}

    rows = []
    for terms in features:
        widest = int(np.argmax(list(map(_range_of, terms))))
        term = terms[widest]
        feature = term.grid[0].feature
        share = None if feature.cycle else percent(model.importance[feature.column.name])
        of_class = [clipped(str(level), _LONGEST_LEVEL) for level in model.classes[widest : widest + 1]]
        shape = _shape_of(term) or ("only in a pair" if feature.name in paired else "no clear effect")
        rows.append([feature.name, share, *of_class, round(_range_of(term), decimals), shape])

    class_header = ["most on"] if model.classes else []
    header = ["column", "importance", *class_header, "range of effect", "shape"]
    return Grid(header, shortened(rows, _MOST_COLUMNS), _DIGITS)


def _pair_blocks(model: AdditiveResults) -> list[Block]:
    if not model.pairs:
        return ["The model has no pairs, so it gives each column the same effect whatever the others are."]
    interactions = model.interactions
    rows = [[" × ".join(pair), percent(each.importance)] for pair, each in interactions.items()]
    sentences = [each.text for each in interactions.values()]
    return [Grid(["pair", "importance"], rows), *sentences[:_MOST_PAIRS_TOLD]]


def _typical_cells(term: FittedTerm) -> Vector:
    """The effects of a category's levels, or of a number's knots without its thin tails; NaN elsewhere."""
    axis = term.grid[0]
    count = len(axis.knots)
    shares = shares_of(term.masses[:count])
    is_typical = shares > 0
    if not axis.feature.has_labels and not axis.has_every_value:
        up_to = np.cumsum(shares)
        is_typical &= (up_to >= _TAIL) & (up_to - shares <= 1 - _TAIL)
    return np.where(is_typical, term.effects[:count], np.nan)


def _range_of(term: FittedTerm) -> float:
    effects = _typical_cells(term)
    return 0.0 if np.isnan(effects).all() else float(np.nanmax(effects)) - float(np.nanmin(effects))


def _shape_of(term: FittedTerm) -> str:
    """In a few words, or none if the band holds 0 throughout."""
    axis = term.grid[0]
    assert term.half_widths is not None
    is_clear = np.abs(term.effects) > term.half_widths
    effects = _typical_cells(term)

    parts = []
    if is_clear[: len(effects)][~np.isnan(effects)].any():
        parts.append(_present_shape(term, effects))
    if axis.has_missing and is_clear[-1]:
        parts.append("higher if missing" if term.effects[-1] > 0 else "lower if missing")
    return "; ".join(parts)


def _present_shape(term: FittedTerm, effects: Vector) -> str:
    values = values_of(term.grid[0])
    highest, lowest = (
        clipped(cell_text(values[index], _DIGITS + 1), _LONGEST_LEVEL)
        for index in (np.nanargmax(effects), np.nanargmin(effects))
    )
    if term.grid[0].feature.has_labels:
        return f"highest for {highest}, lowest for {lowest}"
    turns = _directions(effects[~np.isnan(effects)])
    return _TURNS.get(turns) or f"highest at {highest}, lowest at {lowest}"


def _directions(effects: Vector) -> tuple[int, ...]:
    """The curve's runs up (1) and down (−1), passing over small reversals."""
    effects = effects / (np.abs(effects).max() or 1)
    least = _TURN * np.ptp(effects)
    directions: list[int] = []
    low = high = effects[0]
    for effect in effects:
        low = min(low, effect)
        high = max(high, effect)
        for direction, move in ((1, effect - low), (-1, high - effect)):
            if move > least and directions[-1:] != [direction]:
                directions.append(direction)
                low = high = effect
                break
    return tuple(directions)
