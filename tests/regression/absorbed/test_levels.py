"""The numerical work on tables of levels, against dense linear algebra and naive loops."""

from itertools import accumulate, pairwise, starmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from covary._summaries.level_totals import LevelTotals
from covary.regression.absorbed.levels import cells as cells_module
from covary.regression.absorbed.levels import rank, solver
from covary.regression.absorbed.levels.cells import CellTable
from covary.regression.absorbed.levels.leverage import LevelVariance
from covary.regression.absorbed.levels.peeling import Fate, peel, tallies

seeds = given(st.integers(0, 2**32 - 1))
quickly = settings(max_examples=60, deadline=None, derandomize=True)


def numbered(columns):
    spans = tuple(
        starmap(range, pairwise(accumulate((int(codes.max()) + 1 for codes in columns), initial=0)))
    )
    return spans, np.array([codes + span.start for codes, span in zip(columns, spans, strict=True)], np.int32)


def cells_of(columns, weights=None):
    spans, codes = numbered(columns)
    return (
        CellTable.of(spans, codes, np.ones((1, codes.shape[1])) if weights is None else weights[None])
        .sorting()
        .cells
    )


def dummies_of(columns):
    return np.hstack([np.eye(codes.max() + 1)[codes] for codes in columns])


def random_columns(rng, most_levels=14):
    rows = rng.integers(3, 90)
    return [rng.integers(0, rng.integers(1, most_levels), rows) for _ in range(rng.integers(1, 5))]


@quickly
@seeds
def test_the_rank_is_that_of_the_dummies(seed):
    columns = random_columns(np.random.default_rng(seed))
    dummies = dummies_of(columns)
    found = rank.rank_of(cells_of(columns))
    assert found.is_exact
    assert found.value == np.linalg.matrix_rank(dummies)
    assert_allclose(dummies @ found.null_effects, 0, atol=1e-8)


def age_period_cohort():
    age, period = np.indices((12, 9)).reshape(2, -1)
    return [age + period, age, period]


def trade_flows():
    seller, buyer, year = np.indices((6, 6, 4)).reshape(3, -1)
    return [6 * seller + buyer, 4 * seller + year, 4 * buyer + year]


def firms_in_industries():
    firm, year = np.indices((40, 6)).reshape(2, -1)
    return [firm, 6 * (firm % 5) + year, year]


@pytest.mark.parametrize("design", [age_period_cohort, trade_flows, firms_in_industries])
def test_entangled_columns_have_their_exact_rank_or_a_bound_above_it(design, monkeypatch):
    columns = design()
    dummies = dummies_of(columns)
    expected = np.linalg.matrix_rank(dummies)
    assert rank.rank_of(cells_of(columns)).value == expected

    monkeypatch.setattr(rank, "MOST_FACTORED", 0)
    unfactored = rank.rank_of(cells_of(columns))
    assert unfactored.is_exact == (design is firms_in_industries)
    assert expected <= unfactored.value <= expected + 3 * (not unfactored.is_exact)
    assert_allclose(dummies @ unfactored.null_effects, 0, atol=1e-8)


@quickly
@seeds
def test_the_solver_and_the_leverage_are_those_of_least_squares(seed):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng, most_levels=60)
    dummies = dummies_of(columns)
    weights = rng.lognormal(size=len(dummies))
    values = rng.normal(size=(4, len(dummies)))
    hat = dummies @ np.linalg.pinv(dummies.T * weights @ dummies, 1e-11, hermitian=True) @ dummies.T
    expected = (values * weights) @ hat

    cells = cells_of(columns, weights)
    for is_factored in (False, True):
        search = solver.LevelSolver(cells, is_poorly_connected=is_factored)
        fitted = search.fit((values * weights) @ dummies, 1e-22 * values**2 @ weights)
        assert_allclose(fitted.effects @ dummies.T, expected, atol=1e-7)
        assert_allclose(fitted.explained, expected * weights @ expected.T, atol=1e-8)
    assert_allclose(LevelVariance.of(cells, 10**6).at(numbered(columns)[1]), hat.diagonal(), rtol=1e-7)


def naively_kept(columns, target, boundaries):
    is_kept = np.ones(len(target), bool)
    while True:
        before = is_kept.sum()
        for codes in columns:
            for level in set(codes):
                outcomes = target[is_kept & (codes == level)]
                if len(outcomes) == 1 or any((outcomes == boundary).all() for boundary in boundaries):
                    is_kept[codes == level] = False
        if is_kept.sum() == before:
            return is_kept


@pytest.mark.parametrize("boundaries", [(), (0,), (0, 1)])
@quickly
@seeds
def test_peeling_keeps_what_repeated_sweeps_keep(boundaries, seed):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng)
    spans, codes = numbered(columns)
    target = rng.integers(0, 2, codes.shape[1]).astype(float)
    cells = CellTable.of(spans, codes, tallies(target, None, boundaries)).sorting().cells
    fates = peel(cells, cells.totals, boundaries).fates(codes)
    assert ((fates == Fate.KEPT) == naively_kept(columns, target, boundaries)).all()
    assert (target[fates == Fate.ALL_LOW] == 0).all()
    assert (target[fates == Fate.ALL_HIGH] == 1).all()


def test_a_long_chain_of_singletons_goes_at_once():
    links = np.random.default_rng(0).permutation(200_000)
    cells = cells_of([links // 2, (links + 1) // 2])
    assert peel(cells, cells.totals, ()).n_singletons == 200_000


@quickly
@seeds
def test_summaries_merge_however_the_rows_are_cut(seed):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng)
    spans, codes = numbered(columns)
    dummies = dummies_of(columns)
    values = rng.normal(size=(2, len(dummies)))
    pieces = np.split(np.arange(len(dummies)), np.sort(rng.integers(0, len(dummies), 4)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells_module, "_MOST_LOOSE_CELLS", 5)
        tables = [CellTable.of(spans, codes[:, rows], values[:, rows]) for rows in pieces]
        cells = tables[0].merge(tables[1]).merge(tables[2].merge(tables[3])).merge(tables[4]).sorting().cells
    totals = [LevelTotals.of(spans[-1].stop, codes[:, rows], values[:, rows]) for rows in pieces]
    merged = totals[0].merge(totals[1]).merge(totals[2].merge(totals[3])).merge(totals[4])

    assert_allclose(merged.sums(), values @ dummies, atol=1e-12)
    assert_allclose(cells.level_sums(cells.totals[1]), values[1] @ dummies, atol=1e-12)
    assert set(map(tuple, cells.codes.T)) == set(map(tuple, codes.T))
