"""Coverage and false pairs, on tables with an additive truth. The manual quotes these figures."""

import numpy as np
import pytest

import covary as cv

TABLES = {150: 60, 1000: 30, 5000: 10}
"""How many of each kind are drawn, by their rows."""
KINDS = (
    "plain",
    "correlated",
    "skewed",
    "missing",
    "uneven noise",
    "heavy tails",
    "clusters",
    "counts",
    "two classes",
)
CURVES = {
    "wave": lambda x: np.sin(2 * x) / 2,
    "bend": lambda x: np.abs(x) / 2,
    "step": lambda x: np.tanh(2 * x) / 2,
    "line": lambda x: x / 4,
    "idle": np.zeros_like,
    "spare": np.zeros_like,
}


def draw(kind, n, rng):
    """A table, and the keywords that it is fitted with."""
    x = rng.normal(size=(len(CURVES), n))
    noise = rng.normal(size=n)
    cluster = np.arange(n) % 30
    if kind == "correlated":
        x = np.sqrt(0.9) * rng.normal(size=n) + np.sqrt(0.1) * x
    elif kind == "skewed":
        x = np.exp(0.7 * x) - 1
    elif kind == "uneven noise":
        noise *= np.exp((x[0] + x[1]) / 2)
    elif kind == "heavy tails":
        noise = rng.standard_t(3, n)
    elif kind == "clusters":
        shared = rng.normal(size=(len(CURVES) + 1, 30))[:, cluster]
        x = (x + shared[1:]) / np.sqrt(2)
        noise += shared[0]

    level = rng.integers(6, size=n)
    signal = level / 5 + sum(curve(values) for curve, values in zip(CURVES.values(), x, strict=True))
    if kind == "missing":
        x[rng.random(x.shape) < 0.15] = np.nan
    table = dict(zip(CURVES, x, strict=True)) | {"level": np.array(list("abcdef"))[level]}
    if kind == "counts":
        return table | {"y": rng.poisson(np.exp(signal))}, {}
    if kind == "two classes":
        return table | {"y": signal + rng.logistic(size=n) > 1}, {}
    if kind == "clusters":
        return table | {"y": signal + noise / 2, "cluster": cluster}, {"cluster": "cluster"}
    return table | {"y": signal + noise / 2}, {}


def coverage(model, table):
    """The share of each curve's points at which its band holds the truth, averaged over the curves."""
    shares = []
    for name, truth in CURVES.items():
        curve = model.curves[name]
        values = np.array(curve.values, dtype=float)
        expected = truth(values) - np.nanmean(truth(table[name]))
        is_inside = (curve.ci_low <= expected) & (expected <= curve.ci_high)
        shares.append(is_inside[~np.isnan(values)].mean())
    return np.mean(shares)


@pytest.mark.simulation
@pytest.mark.parametrize("kind", KINDS)
def test_bands_cover_and_pairs_are_seldom_false(kind):
    rng = np.random.default_rng(KINDS.index(kind))
    covered = []
    false_pairs = 0
    for n, count in TABLES.items():
        for _ in range(count):
            table, keywords = draw(kind, n, rng)
            model = cv.additive(table, "y", **keywords)
            covered.append(coverage(model, table))
            false_pairs += bool(model.pairs)
    print(f"{kind}: bands cover {np.mean(covered):.1%}; a pair in {false_pairs} of {len(covered)} tables")
    assert np.mean(covered) > 0.92
    assert false_pairs <= 0.05 * len(covered)
