"""Decide what kind of table it is, then profile it and measure every pair of its columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from covary._data.column import Column, names_of
from covary._engine.choosing import UNSUPPORTED, choose
from covary._engine.source import Source
from covary._engine.weights import Weights
from covary.analysis.structure.deciding import decide
from covary.analysis.structure.link_tests import dependent_link_tests
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.series import time_order
from covary.analysis.structure.stated import Stated
from covary.analysis.study import Study
from covary.association.strength.associate import associations_of
from covary.association.strength.result import Associations
from covary.describe.profile_result import Profile
from covary.describe.profiles import profile_of
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.selection.ranking import target_named
from covary.selection.ranking_result import Ranking

_DEPENDENT_ROWS = Message("The p-values allow for the rows' groups or order in time.", code="dependent_rows")


def build_study(source: Source, stated: Stated, positive: Any) -> Study:
    target_name = stated.target
    excluded = stated.exclude
    names = [name for name in source.names if name not in excluded]
    if not names:
        raise CovaryError("Every column is excluded. Keep at least one.", code="no_usable_columns")

    preview = Preview.of(source, replace(stated, positive=_with_level_named(positive, stated)))
    preview = preview.with_positive(positive, stated.event or target_name)
    if target_name is not None:
        target_named(preview.source, target_name)
    preview, structure = decide(preview)
    source = preview.source

    target = None if target_name is None else target_named(source, target_name)
    described = {column.name: column for column in source.describe(names)}
    if target:
        described[target.name] = target  # Naming a column as the target can change its kind.

    choice = choose(source, besides=[*excluded, target.name if target else None], target=target, least=0)
    if structure.counts:
        choice = choice.without([structure.counts], structure.not_features[structure.counts])
    described |= {column.name: column for column in choice.columns}
    skipped = choice.skipped
    paired = [column for column in described.values() if column is target or column.name not in skipped]
    if not paired:
        raise CovaryError(
            "Every column is an identifier, free text or nested. Set their kinds with {option}.",
            code="no_usable_columns",
            option=Option("kinds"),
        )

    profile = _profile(source, described)
    associations = associations_of(source, paired, None, skipped)
    tests = dependent_link_tests(preview, structure, paired)
    if tests:
        notes = [*associations.notes, _DEPENDENT_ROWS]
        associations = replace(associations, p=np.maximum(associations.p, tests.p), notes=notes)
    return Study(
        source=source,
        rows=preview.rows,
        sample=preview.sample,
        time_order=time_order(preview, structure.time) if structure.time else None,
        design_effects=tests.design_effects if tests else None,
        stated=stated,
        structure=structure,
        described=described,
        target=target,
        profile=profile,
        associations=associations,
        drivers=_rank_drivers(associations, target, structure.not_features) if target else None,
        distributions=dict(zip(names_of(paired), source.bounded_distributions(paired), strict=True)),
    )


def _with_level_named(positive: Any, stated: Stated) -> tuple[str, ...]:
    if isinstance(positive, Mapping):
        return tuple(map(str, positive))
    return (stated.event,) if stated.event and positive is not None else ()


def _profile(source: Source, described: Mapping[str, Column]) -> Profile:
    unsupported = {name: UNSUPPORTED for name, column in described.items() if column.storage == "unsupported"}
    columns = [column for name, column in described.items() if name not in unsupported]
    return profile_of(source, columns, Weights(), unsupported)


def _rank_drivers(associations: Associations, target: Column, not_features: Mapping[str, str]) -> Ranking:
    """The target's row of the associations, as `rank` would give it."""
    names = associations.columns
    row = names.index(target.name)
    constants = {name: "constant" for name, kind in associations.kinds.items() if kind == "constant"}
    unranked = constants | dict(not_features)
    others = np.flatnonzero([name != target.name and name not in unranked for name in names])
    return Ranking._sorted(
        target.name,
        "strength",
        names=[names[index] for index in others],
        scores=associations.matrix[row, others],
        p=associations.p[row, others],
        n=associations.n[row, others],
        skipped=associations.skipped | unranked,
        exactness=associations.exactness,
        _library=associations._library,
    )
