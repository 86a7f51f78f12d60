"""Distances, neighbours and similarity."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case

SCIPY_NAMES = {"manhattan": "cityblock", "nominal": "hamming"}
FRAMES = {"NumPy": np.asarray, "pandas": pd.DataFrame, "Polars": pl.DataFrame}


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def close(ours, theirs, tolerance=1e-9):
    assert_allclose(np.ravel(ours)[::7], np.ravel(theirs)[::7], rtol=tolerance, atol=tolerance)


def in_single_precision(ours, theirs):
    close(ours, theirs, 1e-5)


def matrix_race(metric, *, rows=5000, frame=np.asarray, values=normal, peers=None, **options):
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise_distances

    a, b = values(rows, 48), values(rows, 48, 1)
    data, other, name = frame(a), frame(b), SCIPY_NAMES.get(metric, metric)
    known = dict(options, VI=np.linalg.inv(np.cov(a.T))) if metric == "mahalanobis" else options
    everyone = {
        "SciPy": lambda: cdist(data, other, name, **known),
        "scikit-learn": lambda: pairwise_distances(a, b, name, **known),
        "scikit-learn, threads": lambda: pairwise_distances(a, b, name, n_jobs=-1, **known),
        "numkong": lambda: numkong_matrix(a, b, metric),
    }
    chosen = {name: everyone[name] for name in peers or ["SciPy", "scikit-learn, threads"]}
    return Race(lambda: cv.distances(data, other, metric=metric, **options).matrix, chosen, close)


def numkong_matrix(a, b, metric):
    import numkong

    if metric == "jaccard":
        a, b = np.packbits(a, axis=1), np.packbits(b, axis=1)
        return np.asarray(numkong.cdist(a, b, metric="jaccard", dtype="uint1", threads=0))
    return np.asarray(numkong.cdist(a, b, metric={"cosine": "angular"}.get(metric, metric), threads=0))


def flags(rows, columns, seed=0):
    return normal(rows, columns, seed) > 0.5


def codes(rows, columns, seed=0):
    return np.random.default_rng(seed).integers(5, size=(rows, columns))


SQUARE, SMALLER = "5k × 5k × 48", "2k × 2k × 48"
for library, frame in FRAMES.items():
    case(f"distances, Manhattan, {library}", 2, SQUARE)(partial(matrix_race, "manhattan", frame=frame))
case("distances, Chebyshev", 2, SQUARE)(partial(matrix_race, "chebyshev"))
case("distances, Minkowski p = 3", 2, SMALLER)(partial(matrix_race, "minkowski", rows=2000, p=3))
case("distances, Minkowski p = 1.5", 2, SMALLER)(partial(matrix_race, "minkowski", rows=2000, p=1.5))
case("distances, Euclidean, exact peers", 2, SQUARE)(
    partial(matrix_race, "euclidean", peers=["SciPy", "numkong"])
)
case("distances, Euclidean, inexact peer", 1, SQUARE)(
    partial(matrix_race, "euclidean", peers=["scikit-learn"])
)
case("distances, cosine", 2, SQUARE)(
    partial(matrix_race, "cosine", peers=["SciPy", "scikit-learn", "numkong"])
)
case("distances, correlation", 2, SQUARE)(partial(matrix_race, "correlation"))
case("distances, Mahalanobis", 2, "1k × 1k × 48")(partial(matrix_race, "mahalanobis", rows=1000))
case("distances, nominal", 2, SQUARE)(partial(matrix_race, "nominal", values=codes))


@case("distances, Jaccard of flags", 2, SQUARE)
def jaccard_of_flags():
    race = matrix_race("jaccard", values=flags, peers=["SciPy", "numkong"])
    return Race(race.ours, race.peers, in_single_precision)


def mixed(rows):
    """Twelve columns of numbers and eight categories."""
    numbers = {f"number {place}": values for place, values in enumerate(normal(12, rows))}
    words = np.array(list("abcde"), dtype=object)[codes(8, rows)]
    labels = {f"label {place}": pd.Series(values, dtype=object) for place, values in enumerate(words)}
    return pd.DataFrame(numbers | labels)


def gower_race(rows, frame=pd.DataFrame):
    import gower

    # The gower package measures ranges rightly only for positive numbers.
    table = mixed(rows).apply(lambda column: column if column.dtype == object else column + 10)
    data, is_label = frame(table), (table.dtypes == "object").to_numpy()
    peer = partial(gower.gower_matrix, table, cat_features=is_label)
    return Race(lambda: cv.distances(data).matrix, {"gower": peer}, in_single_precision)


case("distances, Gower, pandas", 100, "3k × 3k × 20")(partial(gower_race, 3000))
case("distances, Gower, Polars", 100, "3k × 3k × 20")(partial(gower_race, 3000, pl.from_pandas))
case("distances, Gower, tiny", 1, "100 × 20")(partial(gower_race, 100))


def tiny_matrix(frame):
    from scipy.spatial.distance import pdist, squareform

    data = frame(normal(100, 5))
    peers = {"SciPy": lambda: squareform(pdist(data))}
    return Race(lambda: cv.distances(data, metric="euclidean").matrix, peers, close)


def neighbour_race(
    rows, columns, *, metric="euclidean", queries=None, frame=np.asarray, peers=("k-d tree",), k=10
):
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    points = normal(rows, columns)
    data, asked = frame(points), None if queries is None else normal(queries, columns, 1)
    # Peers that cannot leave a row out of its own search find one more, and drop it.
    own, wanted = int(asked is None), points if asked is None else asked

    def by_faiss():
        import faiss

        index = faiss.IndexFlatL2(columns)
        index.add(points.astype(np.float32))
        return np.sqrt(index.search(wanted.astype(np.float32), k + own)[0][:, own:])

    def by_tree():
        p, workers = 1 if metric == "manhattan" else 2, -1 if rows > 1000 else 1
        return cKDTree(data).query(wanted, k + own, p=p, workers=workers)[0][:, own:]

    def by_scikit_learn():
        return NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1).fit(points).kneighbors(asked)[0]

    everyone = {"faiss": by_faiss, "k-d tree": by_tree, "scikit-learn": by_scikit_learn}
    return Race(
        lambda: cv.nearest(data, asked, k=k, metric=metric).distances,
        {name: everyone[name] for name in peers},
        in_single_precision if "faiss" in peers else close,
    )


for library, frame in FRAMES.items():
    case(f"distances, tiny, {library}", 1, "100 × 5")(partial(tiny_matrix, frame))
case("nearest, tiny", 1, "100 × 5")(partial(neighbour_race, 100, 5))
SCANS, TREES = ("faiss", "scikit-learn"), ("k-d tree", "scikit-learn")
case("nearest, Euclidean", 2, "30k × 32, k = 10")(partial(neighbour_race, 30_000, 32, peers=SCANS))
case("nearest, wide", 2, "10k × 384, k = 10")(partial(neighbour_race, 10_000, 384, peers=SCANS))
for name in ("manhattan", "cosine"):
    race = partial(neighbour_race, 10_000, 32, metric=name, peers=["scikit-learn"])
    case(f"nearest, {name}", 2, "10k × 32, k = 10")(race)
case("nearest, 2 columns", 2, "200k × 2, k = 10")(partial(neighbour_race, 200_000, 2, peers=TREES))
case("nearest, 3 columns", 2, "200k × 3, k = 10")(partial(neighbour_race, 200_000, 3, peers=TREES))
case("nearest, 3 columns, Polars", 2, "200k × 3, k = 10")(
    partial(neighbour_race, 200_000, 3, frame=pl.DataFrame)
)
case("nearest, 3 columns, queries", 2, "10k in 500k × 3")(partial(neighbour_race, 500_000, 3, queries=10_000))
case("nearest, 8 columns", 2, "30k × 8, k = 10")(partial(neighbour_race, 30_000, 8))


@case("nearest, within a distance", 2, "200k × 3")
def close_pairs():
    from scipy.spatial import cKDTree

    def by_tree():
        pairs = cKDTree(points).query_pairs(0.05, output_type="ndarray")
        return np.sort(np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1))

    points = normal(200_000, 3)
    return Race(
        lambda: cv.nearest(points, within=0.05, metric="euclidean").distances, {"k-d tree": by_tree}, close
    )


def sentences(count):
    """Twenty words each, with frequencies that follow Zipf's law."""
    shares = 1 / np.arange(10, 30_000)
    words = np.random.default_rng(0).choice(len(shares), (count, 20), p=shares / shares.sum())
    return [" ".join(f"w{word}" for word in row) for row in words]


def word_counts(texts):
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer().fit_transform(texts)


@case("nearest, texts", 2, "10k texts, k = 10")
def nearest_texts():
    from sklearn.neighbors import NearestNeighbors

    texts, search = sentences(10_000), NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1)
    peers = {"scikit-learn": lambda: search.fit(word_counts(texts)).kneighbors()[0]}
    return Race(lambda: cv.nearest(texts, k=10, metric="cosine").distances, peers, close)


@case("distances, texts", 2, "5k texts")
def text_matrix():
    from sklearn.metrics.pairwise import cosine_distances

    texts = sentences(5000)
    peers = {"scikit-learn": lambda: cosine_distances(word_counts(texts))}
    return Race(lambda: cv.distances(texts, metric="cosine").matrix, peers, close)


@case("similarity, two texts", 1, "40 words each")
def two_texts():
    from sklearn.metrics.pairwise import cosine_similarity

    texts = [" ".join(sentences(3)[:2]), " ".join(sentences(3)[1:])]
    peers = {"scikit-learn": lambda: cosine_similarity(word_counts(texts))[0, 1]}
    return Race(lambda: cv.similarity(*texts, metric="cosine"), peers, close)
