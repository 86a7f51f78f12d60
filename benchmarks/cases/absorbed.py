"""Absorbed columns: workers, firms and years, well and poorly connected; counts; and one large category."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.r import RSession

ROWS = 1_000_000
WORKERS = 100_000
FIRMS = 5_000
YEARS = 10
MOVING_SHARE = 0.03
FEATURES = [f"x{index}" for index in range(5)]


def _panel(*, is_poorly_connected=False, is_count=False):
    rng = np.random.default_rng(0)
    worker = rng.integers(WORKERS, size=ROWS)
    year = rng.integers(YEARS, size=ROWS)
    if is_poorly_connected:
        moves = (rng.random(ROWS) < MOVING_SHARE) * rng.choice([-1, 1], ROWS)
        firm = (rng.integers(FIRMS, size=WORKERS)[worker] + moves) % FIRMS
    else:
        firm = rng.integers(FIRMS, size=ROWS)

    effect = rng.normal(size=WORKERS)[worker] + rng.normal(size=FIRMS)[firm]
    x = rng.normal(size=(ROWS, len(FEATURES))) + effect[:, None] / 4
    signal = x @ rng.normal(scale=0.5, size=len(FEATURES)) + effect
    y = rng.poisson(np.exp(signal / 3)) if is_count else signal + year / 10 + rng.normal(size=ROWS)
    return pl.DataFrame(x, schema=FEATURES).with_columns(y=y, worker=worker, firm=firm, year=year)


def _agree(ours, theirs):
    assert_allclose(ours[0], theirs[0], rtol=1e-5)
    assert_allclose(ours[1], theirs[1], rtol=1e-3)


def _race(table, absorb, *, family="linear", with_r=True, **pyfixest_options):
    import pyfixest

    formula = f"y ~ {' + '.join(FEATURES)} | {' + '.join(absorb)}"
    function = "feols" if family == "linear" else "fepois"
    frame = table.to_pandas()

    def ours():
        model = cv.regress(table, "y", FEATURES, absorb=absorb, cluster="worker", family=family)
        return model.estimate, model.se, model.p

    def in_python():
        fit = getattr(pyfixest, function)(
            formula, frame, vcov={"CRV1": "worker"}, lean=True, copy_data=False, **pyfixest_options
        )
        return fit.coef().to_numpy(), fit.se().to_numpy()

    if not with_r:
        return Race(ours, {"pyfixest": in_python}, _agree)
    session = RSession(table, "fixest")
    in_r = session.peer(
        f"{function}({formula}, d, vcov = ~worker, nthreads = cores, notes = FALSE)",
        "list(unname(coef(fit)), as.vector(se(fit)))",
    )
    return Race(ours, {"fixest": in_r, "pyfixest": in_python}, _agree, cleanup=[session.close])


@case("three absorbed columns, clustered", 2, "1M × 5; 100,000, 5,000 and 10 levels")
def well_connected():
    return _race(_panel(), ["worker", "firm", "year"])


@case("three absorbed columns, poorly connected", 2, "the same; 3% of rows move to a neighbouring firm")
def poorly_connected():
    """fixest's alternating projections take most of a minute here, so it is left out."""
    from pyfixest import LsmrDemeaner

    table = _panel(is_poorly_connected=True)
    return _race(table, ["worker", "firm", "year"], with_r=False, demeaner=LsmrDemeaner())


@case("Poisson, two absorbed columns", 3, "1M × 5; 100,000 and 5,000 levels")
def counts():
    return _race(_panel(is_count=True), ["worker", "firm"], family="poisson")


@case("one category of 4,900 levels", 0.1, "1M × 5; against our own time on 490 levels")
def large_category():
    """Time that is linear in the levels is at most ten times as long."""
    table = _panel().with_columns(
        many=(pl.col("worker") % 4900).cast(pl.String), few=(pl.col("worker") % 490).cast(pl.String)
    )

    def fit(category):
        return cv.regress(table, "y", [*FEATURES, category])

    def agree(model, _):
        within = table.select(pl.col(*FEATURES, "y") - pl.col(*FEATURES, "y").mean().over("many")).to_numpy()
        assert_allclose(model.estimate, np.linalg.lstsq(within[:, :-1], within[:, -1])[0], rtol=1e-9)

    return Race(lambda: fit("many"), {"490 levels": lambda: fit("few")}, agree)
