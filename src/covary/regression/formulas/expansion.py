"""From a formula's terms to the features of a design."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from covary._data.column import Column, Level
from covary._encode.design.expressions import (
    BASES,
    CallNode,
    DummiesNode,
    Node,
    TransformNode,
    column_names,
)
from covary._encode.design.features import MOST_PRODUCT_TERMS, Category, Feature, Product
from covary._encode.design.matrix import Design
from covary._engine.choosing import number_named
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.regression.features import as_features
from covary.regression.formulas.learning import learn_transform
from covary.regression.formulas.syntax import Factor, FormulaTerm
from covary.regression.terms import reference_index


class _CrossedCategory(NamedTuple):
    column: Column
    """With only the levels of the complete rows."""
    reference: int


class _ExpandedFactor(NamedTuple):
    node: Node
    terms: list[str]
    columns: dict[str, Column]


def formula_features(
    source: Source,
    terms: list[FormulaTerm],
    *,
    target: str,
    chosen_reference: Mapping[str, Level],
    keeps_every_level: bool,
    count_levels: Callable[[Design], Vector],
) -> list[Feature]:
    """A feature for each distinct term.

    `count_levels` gives the complete rows of each level, by coordinate. It costs a pass, so it is called
    only if a category is in an interaction.
    """
    factors = [factor for term in terms for factor in term]
    names = list(dict.fromkeys(source.name(name) for factor in factors for name in column_names(factor.node)))
    if target in names:
        raise CovaryError(
            "The target {column!r} cannot explain itself. Take it off the formula's right.",
            code="two_roles",
            column=target,
        )

    source.describe(names)
    categories = {*chosen_reference, *(factor.text for factor in factors if factor.is_category)}
    plain = as_features(source, [source.named(name) for name in names], categories)
    plain_by_name = dict(zip(names, plain, strict=True))

    crossed_names = [factor.column for term in terms if len(term) > 1 for factor in term if factor.column]
    crossed = {}
    if any(isinstance(plain_by_name[name], Category) for name in crossed_names):
        design = Design(plain)
        crossed = _present_levels(design, count_levels(design), chosen_reference)

    expander = _Expander(source, crossed, {_factor_texts(term) for term in terms}, keeps_every_level)
    features = []
    for term in terms:
        name = term[0].column if len(term) == 1 else None
        features.append(expander.product(term) if name is None else plain_by_name[name])
    return [feature for feature in dict.fromkeys(features) if isinstance(feature, Category) or feature.terms]


def _factor_texts(term: FormulaTerm) -> frozenset[str]:
    return frozenset(factor.text for factor in term)


def _present_levels(
    design: Design, level_sizes: Vector, chosen_reference: Mapping[str, Level]
) -> dict[str, _CrossedCategory]:
    present = {}
    for category in design.categories:
        sizes = level_sizes[design.spans[category]]
        levels = tuple(itertools.compress(category.levels, sizes))
        reference = reference_index(category.name, levels, sizes[sizes > 0], chosen_reference)
        present[category.name] = _CrossedCategory(replace(category.column, levels=levels), reference)
    return present


@dataclass(frozen=True)
class _Expander:
    source: Source
    categories: Mapping[str, _CrossedCategory]
    all_terms: set[frozenset[str]]
    keeps_every_level: bool

    def product(self, term: FormulaTerm) -> Product:
        name = ":".join(factor.text for factor in term)
        factors = [self._expand(factor, term) for factor in term]

        columns: dict[str, Column] = {}
        for factor in factors:
            # Dummies need their own column, with its levels, even if another factor reads it as numbers.
            is_dummies = isinstance(factor.node, DummiesNode)
            columns |= factor.columns if is_dummies else factor.columns | columns
        if not columns:
            raise CovaryError(
                "The term {term!r} uses no column. Take it out of the formula.", code="bad_formula", term=name
            )

        count = math.prod(len(factor.terms) for factor in factors)
        if count > MOST_PRODUCT_TERMS:
            raise CovaryError(
                "{term} would have {count:,} terms, and the limit is {limit:,}. Pool some levels.",
                code="too_many_terms",
                term=name,
                count=count,
                limit=MOST_PRODUCT_TERMS,
            )
        terms = [":".join(parts) for parts in itertools.product(*(factor.terms for factor in factors))]
        return Product(name, terms, tuple(columns.values()), [factor.node for factor in factors])

    def _expand(self, factor: Factor, term: FormulaTerm) -> _ExpandedFactor:
        if factor.column is not None and factor.column in self.categories:
            # As in R: the reference is left out if the term without this factor is in the model.
            has_margin = _factor_texts(term) - {factor.text} in self.all_terms
            return _dummies(self.categories[factor.column], has_margin and not self.keeps_every_level)

        columns = {name: number_named(self.source, name) for name in column_names(factor.node)}
        node = self._fitted(factor.node, columns, factor.text)
        if isinstance(node, TransformNode) and node.call in BASES:
            terms = [f"{factor.text}[{number}]" for number in range(1, node.width + 1)]
        else:
            terms = [factor.text]
        return _ExpandedFactor(node, terms, columns)

    def _fitted(self, node: Node, columns: Mapping[str, Column], text: str) -> Node:
        """The tree with every transform fitted, the innermost first."""
        if not isinstance(node, CallNode | TransformNode):
            return node
        arguments = [self._fitted(argument, columns, text) for argument in node.args]
        if isinstance(node, CallNode):
            return CallNode(node.call, arguments)
        return learn_transform(self.source, replace(node, args=arguments), columns, text)


def _dummies(category: _CrossedCategory, drops_reference: bool) -> _ExpandedFactor:
    column = category.column
    indices = list(range(len(column.levels)))
    if drops_reference:
        indices.remove(category.reference)
    terms = [f"{column.name}={column.levels[index]}" for index in indices]
    return _ExpandedFactor(DummiesNode(column.name, indices), terms, {column.name: column})
