"""Each metric for one pair at a time, straight from its definition."""

import numpy as np

METRICS = [
    ("gower", None),
    ("euclidean", None),
    ("manhattan", None),
    ("chebyshev", None),
    ("minkowski", 3),
    ("minkowski", 1.7),
    ("cosine", None),
    ("correlation", None),
    ("mahalanobis", None),
    ("nominal", None),
    ("jaccard", None),
    ("ordinal", None),
]


def matrix(data, metric, p=None, weights=None):
    weights = np.ones(data.shape[1]) if weights is None else np.asarray(weights, float)
    if metric == "ordinal":
        ranks = [np.searchsorted(np.unique(column[~np.isnan(column)]), column) for column in data.T]
        data, metric = np.where(np.isnan(data), np.nan, np.transpose(ranks)), "gower"
    ranges = np.fmax.reduce(data) - np.fmin.reduce(data)
    covariance = np.cov(data[~np.isnan(data).any(axis=1)].T) if metric == "mahalanobis" else None
    with np.errstate(invalid="ignore", divide="ignore"):
        result = np.array([[pair(a, b, metric, p, weights, ranges, covariance) for b in data] for a in data])
    np.fill_diagonal(result, 0)
    return result


def pair(a, b, metric, p, weights, ranges, covariance):
    shared = ~np.isnan(a + b)
    if not shared.any():
        return np.nan
    a, b, w, boost = a[shared], b[shared], weights[shared], weights.sum() / weights[shared].sum()
    if metric == "gower":
        return np.average(np.abs(a - b) / np.where(ranges > 0, ranges, 1)[shared], weights=w)
    if metric == "nominal":
        return np.average(a != b, weights=w)
    if metric == "jaccard":
        either = w @ ((a != 0) | (b != 0))
        return w @ ((a != 0) != (b != 0)) / either if either else 0.0
    if metric == "chebyshev":
        return np.abs(a - b).max()
    if metric == "mahalanobis":
        return np.sqrt(boost * (a - b) @ np.linalg.solve(covariance[np.ix_(shared, shared)], a - b))
    if metric == "correlation":
        if np.ptp(a) == 0 or np.ptp(b) == 0:
            return np.nan
        a, b = a - np.average(a, weights=w), b - np.average(b, weights=w)
    if metric in ("cosine", "correlation"):
        return 1 - w @ (a * b) / np.sqrt((w @ a**2) * (w @ b**2))
    p = {"euclidean": 2, "manhattan": 1}.get(metric, p)
    return (boost * w @ np.abs(a - b) ** p) ** (1 / p)


def neighbours(matrix, k, *, is_self_join):
    """The first k of each sorted row. NaN sorts last."""
    order = np.argsort(matrix, axis=1, kind="stable")
    if is_self_join:
        order = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    return order[:, :k], np.take_along_axis(matrix, order[:, :k], axis=1)


def table(rows, columns, *, missing=0.0, whole=False, seed=0):
    """With `whole`, a few small values, so that ties and zeros abound."""
    random = np.random.default_rng(seed)
    values = random.integers(-1, 3, (rows, columns)) * 1.0 if whole else random.normal(size=(rows, columns))
    return np.where(random.random(values.shape) < missing, np.nan, values)
