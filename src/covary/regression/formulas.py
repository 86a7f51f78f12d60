"""From a formula's terms to the features of a design."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covary._data.column import Column
from covary._data.table import Batch
from covary._encode.design.expressions import (
    BASES,
    LEARNING,
    MOST_PRODUCTS,
    Node,
    Product,
    column_names,
    evaluate,
    learnt,
    nodes_in,
)
from covary._encode.design.matrix import Category, Design, Feature
from covary._engine.choosing import number_named
from covary._engine.source import Source
from covary._numeric.memory import check_fits
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.regression.features import as_features
from covary.regression.fit.first_pass import first_pass, settled
from covary.regression.formula_syntax import Factor
from covary.regression.options import Options
from covary.regression.roles import Roles
from covary.regression.terms import reference_place


def formula_features(
    source: Source, terms: list[list[Factor]], roles: Roles, options: Options
) -> list[Feature]:
    factors = [factor for term in terms for factor in term]
    names = list(dict.fromkeys(source.name(name) for factor in factors for name in column_names(factor.node)))
    if roles.target.name in names:
        raise CovaryError(
            f"The target {roles.target.name!r} cannot explain itself. Take it off the formula's right."
        )
    source.describe(names)
    categories = {*options.reference, *(factor.text for factor in factors if factor.is_category)}
    columns = [source.named(name) for name in names]
    plain = dict(zip(names, as_features(source, columns, categories, False), strict=True))
    crossed = [factor.node.get("column", "") for term in terms if len(term) > 1 for factor in term]
    needs_levels = any(isinstance(plain.get(name), Category) for name in crossed)
    levels = _present_levels(source, plain, roles, options) if needs_levels else {}
    texts = {frozenset(factor.text for factor in term) for term in terms}
    builder = _Builder(source, levels, texts, bool(options.penalty))
    features = [
        plain[term[0].node["column"]]
        if len(term) == 1 and "column" in term[0].node
        else builder.product(term)
        for term in terms
    ]
    return [feature for feature in dict.fromkeys(features) if isinstance(feature, Category) or feature.terms]


def _present_levels(
    source: Source, plain: Mapping[str, Feature], roles: Roles, options: Options
) -> dict[str, tuple[Column, int]]:
    """Each category with only the levels of the complete rows, and its reference among them."""
    survey = settled(first_pass(source, Design(list(plain.values())), roles, with_gram=False))
    sizes, found = survey.level_sizes(options.repeats_rows), {}
    for category in survey.design.categories:
        counts = sizes[survey.design.spans[category]]
        levels = tuple(itertools.compress(category.levels, counts))
        found[category.name] = (
            replace(category.column, levels=levels),
            reference_place(category.name, levels, counts[counts > 0], options.reference),
        )
    return found


@dataclass(frozen=True)
class _Builder:
    source: Source
    levels: Mapping[str, tuple[Column, int]]
    terms: set[frozenset[str]]
    keeps_every_level: bool

    def product(self, term: list[Factor]) -> Product:
        name, texts = ":".join(factor.text for factor in term), frozenset(factor.text for factor in term)
        columns: dict[str, Column] = {}
        nodes, labels = zip(*(self._factor(factor, texts, columns) for factor in term), strict=True)
        if not columns:
            raise CovaryError(f"The term {name!r} uses no column. Take it out of the formula.")
        if (count := math.prod(map(len, labels))) > MOST_PRODUCTS:
            raise CovaryError(
                f"{name} would have {count:,} terms, and the limit is {MOST_PRODUCTS:,}. Pool some levels."
            )
        return Product(
            name, [*map(":".join, itertools.product(*labels))], tuple(columns.values()), list(nodes)
        )

    def _factor(
        self, factor: Factor, term: frozenset[str], columns: dict[str, Column]
    ) -> tuple[Node, list[str]]:
        """The node with what it has learnt, and its terms' names. Adds the columns that it reads."""
        if (name := factor.node.get("column", "")) in self.levels:
            columns[name], base = self.levels[name]
            # As in R: the reference is left out if the term without this factor is in the model.
            drops = term - {factor.text} in self.terms and not self.keeps_every_level
            places = [place for place in range(len(columns[name].levels)) if not (drops and place == base)]
            labels = [f"{name}={columns[name].levels[place]}" for place in places]
            return {"column": name, "levels": places}, labels
        own = {name: number_named(self.source, name) for name in column_names(factor.node)}
        columns |= own | columns
        for node in nodes_in(factor.node):
            if node.get("call") in LEARNING and "width" not in node:
                self._learn(node, own, factor.text)
        if factor.node.get("call") in BASES:
            return factor.node, [f"{factor.text}[{place + 1}]" for place in range(factor.node["width"])]
        return factor.node, [factor.text]

    def _learn(self, node: Node, columns: Mapping[str, Column], text: str) -> None:
        def summarise(batch: Batch) -> Total:
            values = evaluate(node["args"][0], columns, batch, text)
            return Total([values[~np.isnan(values)]])

        check_fits(self.source.rows * 8 * 32, f"Learning {text}", "Add its columns to the table instead.")
        values = np.sort(np.concatenate(self.source.fold(summarise, list(columns.values())).value))
        if not len(values) or values[0] == values[-1]:
            raise CovaryError(f"Cannot work out {text}: its values do not vary. Take it out of the formula.")
        with np.errstate(all="ignore"):
            node["width"] = len(learnt(node, values, text))
        node["state"] = _as_lists(node["state"])


def _as_lists(state: Any) -> Any:
    """In the form that a saved model gives back: tables keyed 0, 1, 2, ... become lists."""
    if not isinstance(state, dict):
        return np.asarray(state).tolist()
    if state and set(state) == set(range(len(state))):
        return [_as_lists(state[place]) for place in range(len(state))]
    return {key: _as_lists(value) for key, value in state.items()}
