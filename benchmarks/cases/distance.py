"""Distances, neighbours and similarity."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks import inputs
from benchmarks.grid import is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import SHAPES, as_numpy

SCIPY_NAMES = {"manhattan": "cityblock", "nominal": "hamming"}


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def close(ours, theirs, tolerance=1e-9):
    assert_allclose(np.ravel(ours)[::7], np.ravel(theirs)[::7], rtol=tolerance, atol=tolerance)


def in_single_precision(ours, theirs):
    close(ours, theirs, 1e-5)


def matrix_race(metric, *, rows=5000, values=normal, peers=None, **options):
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise_distances

    a, b = values(rows, 48), values(rows, 48, 1)
    name = SCIPY_NAMES.get(metric, metric)
    known = dict(options, VI=np.linalg.inv(np.cov(a.T))) if metric == "mahalanobis" else options
    everyone = {
        "SciPy": lambda: cdist(a, b, name, **known),
        "scikit-learn": lambda: pairwise_distances(a, b, name, **known),
        "scikit-learn, threads": lambda: pairwise_distances(a, b, name, n_jobs=-1, **known),
        "numkong": lambda: numkong_matrix(a, b, metric),
    }
    chosen = {name: everyone[name] for name in peers or ["SciPy", "scikit-learn, threads"]}
    return Race(lambda: cv.distances(a, b, metric=metric, **options).matrix, chosen, close)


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
case("distances, Manhattan", 2, SQUARE)(partial(matrix_race, "manhattan"))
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
case("distances, correlation", 2, SMALLER)(partial(matrix_race, "correlation", rows=2000))
case("distances, Mahalanobis", 2, "500 × 500 × 48")(partial(matrix_race, "mahalanobis", rows=500))
case("distances, nominal", 2, SMALLER)(partial(matrix_race, "nominal", rows=2000, values=codes))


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


def gower_race(rows):
    import gower

    # The gower package measures ranges rightly only for positive numbers.
    table = mixed(rows).apply(lambda column: column if column.dtype == object else column + 10)
    is_label = (table.dtypes == "object").to_numpy()
    peer = partial(gower.gower_matrix, table, cat_features=is_label)
    return Race(lambda: cv.distances(table).matrix, {"gower": peer}, in_single_precision)


case("distances, Gower", 100, "3k × 3k × 20")(partial(gower_race, 3000))
case("distances, Gower, tiny", 1, "100 × 20")(partial(gower_race, 100))


def with_rows(rows):
    """The shapes with fewer rows, since the job is quadratic."""
    return {
        shape: (f"{rows // 1000}k × 16 (quadratic)", lambda make=make: make()[:rows].copy())
        for shape, (_, _, make) in SHAPES.items()
        if shape not in ("tiny", "tall", "wide")
    }


def matrix_of(table):
    from scipy.spatial.distance import pdist, squareform
    from sklearn.metrics import pairwise_distances

    if np.isnan(as_numpy(table)).any():
        peers = {"scikit-learn": lambda: pairwise_distances(as_numpy(table), metric="nan_euclidean")}
        return Race(lambda: cv.distances(table, metric="euclidean").matrix, peers, in_single_precision)
    peers = {"SciPy": lambda: squareform(pdist(as_numpy(table), "cityblock"))}
    return Race(lambda: cv.distances(table, metric="manhattan").matrix, peers, close)


def between_columns(table):
    from scipy.spatial.distance import pdist, squareform

    peers = {"SciPy": lambda: squareform(pdist(as_numpy(table).T))}
    return Race(lambda: cv.distances(table, metric="euclidean", axis="columns").matrix, peers, close)


on_shapes("distances", matrix_of, without=["tall"], resized=with_rows(3000))
case("distances, tiny, NumPy", 1, "100 × 5")(lambda: matrix_of(normal(100, 5)))
case("distances, of columns", 2, "300k × 16")(lambda: between_columns(normal(300_000, 16)))


@case("distances, many levels", 2, "3k × 6 texts (quadratic), Polars")
def many_levels():
    from scipy.spatial.distance import pdist, squareform

    def by_scipy():
        return squareform(pdist(table.select(pl.all().rank("dense")).to_numpy(), "hamming"))

    table = pl.DataFrame(inputs.levels(3000, 6, 500)).cast(pl.String)
    return Race(lambda: cv.distances(table).matrix, {"SciPy": by_scipy}, close)


def neighbours_of(table, *, metric="euclidean", queries=None, peers=("k-d tree",), k=10):
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    # Peers that cannot leave a row out of its own search find one more, and drop it.
    own = int(queries is None)

    def by_faiss():
        import faiss

        # Its shortcut in single precision gives wrong neighbours unless the points are near zero.
        centre = (points := as_numpy(table))[:1000].mean(axis=0)
        points = np.subtract(points, centre, out=np.empty(points.shape, np.float32), casting="unsafe")
        index = faiss.IndexFlatL2(points.shape[1])
        index.add(points)
        wanted = points if own else (queries - centre).astype(np.float32)
        return np.sqrt(index.search(wanted, k + own)[0][:, own:])

    def by_tree():
        points, workers = as_numpy(table), 1 if is_tiny(table) else -1
        return cKDTree(points).query(points if own else queries, k + own, workers=workers)[0][:, own:]

    def by_scikit_learn():
        name = "nan_euclidean" if has_missing else metric
        search = NearestNeighbors(n_neighbors=k, metric=name, n_jobs=-1)
        return search.fit(as_numpy(table)).kneighbors(queries)[0]

    has_missing = np.isnan(as_numpy(table)).any()
    everyone = {"faiss": by_faiss, "k-d tree": by_tree, "scikit-learn": by_scikit_learn}
    return Race(
        lambda: cv.nearest(table, queries, k=k, metric=metric).distances,
        {name: everyone[name] for name in (["scikit-learn"] if has_missing else peers)},
        in_single_precision if "faiss" in peers else close,
    )


def neighbour_race(rows, columns, *, queries=None, **options):
    return neighbours_of(normal(rows, columns), queries=queries and normal(queries, columns, 1), **options)


SCANS, TREES = ("faiss", "scikit-learn"), ("k-d tree", "scikit-learn")
# On each of these shapes scikit-learn is behind faiss, which alone is raced.
on_shapes(
    "nearest",
    lambda table: neighbours_of(table, peers=["k-d tree" if is_tiny(table) else "faiss"]),
    without=["tall"],
    resized=with_rows(10_000) | {"30% missing": with_rows(3000)["30% missing"]},
)
case("nearest, tiny, NumPy", 1, "100 × 5")(partial(neighbour_race, 100, 5))
case("nearest, tall", 2, "100 in 10M × 10, Polars")(
    lambda: neighbours_of(
        inputs.as_polars(SHAPES["tall"][2]()), queries=inputs.normal(100, 10), peers=["faiss"]
    )
)
case("nearest, Euclidean", 2, "30k × 32, k = 10")(partial(neighbour_race, 30_000, 32, peers=SCANS))
case("nearest, embeddings", 2, "10k × 384, k = 10")(partial(neighbour_race, 10_000, 384, peers=SCANS))
for name in ("manhattan", "cosine"):
    race = partial(neighbour_race, 5000, 32, metric=name, peers=["scikit-learn"])
    case(f"nearest, {name}", 2, "5k × 32, k = 10")(race)
case("nearest, 2 columns", 2, "200k × 2, k = 10")(partial(neighbour_race, 200_000, 2, peers=TREES))
case("nearest, 3 columns", 2, "200k × 3, k = 10")(partial(neighbour_race, 200_000, 3))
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


@case("nearest, texts", 2, "5k texts, k = 10")
def nearest_texts():
    from sklearn.neighbors import NearestNeighbors

    texts, search = sentences(5000), NearestNeighbors(n_neighbors=10, metric="cosine", n_jobs=-1)
    peers = {"scikit-learn": lambda: search.fit(word_counts(texts)).kneighbors()[0]}
    return Race(lambda: cv.nearest(texts, k=10, metric="cosine").distances, peers, close)


@case("distances, texts", 2, "5k texts")
def text_matrix():
    from sklearn.metrics.pairwise import cosine_distances

    texts = sentences(5000)
    peers = {"scikit-learn": lambda: cosine_distances(word_counts(texts))}
    return Race(lambda: cv.distances(texts, metric="cosine").matrix, peers, close)


@case("distances, sets", 2, "4k sets of about 20")
def set_matrix():
    from sklearn.preprocessing import MultiLabelBinarizer

    def by_sparse_product():
        flags = MultiLabelBinarizer(sparse_output=True).fit_transform(sets)
        both, sizes = (flags @ flags.T).toarray(), np.diff(flags.indptr)
        return 1 - both / (sizes[:, None] + sizes - both)

    sets = [set(text.split()) for text in sentences(4000)]
    return Race(lambda: cv.distances(sets, metric="jaccard").matrix, {"SciPy": by_sparse_product}, close)


@case("distances, sparse matrix", 2, "5k × 30k")
def sparse_matrix():
    from sklearn.metrics.pairwise import cosine_distances

    counts = word_counts(sentences(5000))
    peers = {"scikit-learn": lambda: cosine_distances(counts)}
    return Race(lambda: cv.distances(counts, metric="cosine").matrix, peers, close)


def two_vectors(length):
    from scipy.spatial.distance import cosine

    a, b = normal(2, length)
    return Race(lambda: cv.similarity(a, b, metric="cosine"), {"SciPy": lambda: 1 - cosine(a, b)}, close)


case("similarity, short vectors", 1, "100 values each")(partial(two_vectors, 100))
case("similarity, long vectors", 2, "1M values each")(partial(two_vectors, 1_000_000))


@case("similarity, two sets", 1, "40 items each")
def two_sets():
    from scipy.spatial.distance import jaccard
    from sklearn.preprocessing import MultiLabelBinarizer

    a, b = set(range(40)), set(range(20, 60))
    peers = {"scikit-learn": lambda: 1 - jaccard(*MultiLabelBinarizer().fit_transform([a, b]))}
    return Race(lambda: cv.similarity(a, b), peers, close, floor=lambda: len(a & b) / len(a | b))


@case("similarity, two texts", 1, "40 words each")
def two_texts():
    from sklearn.metrics.pairwise import cosine_similarity

    texts = [" ".join(sentences(3)[:2]), " ".join(sentences(3)[1:])]
    peers = {"scikit-learn": lambda: cosine_similarity(word_counts(texts))[0, 1]}
    return Race(lambda: cv.similarity(*texts, metric="cosine"), peers, close)
