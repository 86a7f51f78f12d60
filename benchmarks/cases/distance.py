"""Distances and neighbours."""

from functools import partial

import numpy as np
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case

NEIGHBOURS = 10
SQUARE = "5k × 5k × 48"


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def close(ours, theirs, tolerance=1e-9):
    assert_allclose(np.ravel(ours)[::7], np.ravel(theirs)[::7], rtol=tolerance, atol=tolerance)


def in_single_precision(ours, theirs):
    close(ours, theirs, 1e-5)


def matrix_race(metric, peers):
    """Each peer takes the two arrays."""
    a = normal(5000, 48)
    b = normal(5000, 48, seed=1)
    calls = {name: partial(peer, a, b) for name, peer in peers.items()}
    return Race(lambda: cv.distances(a, b, metric=metric).matrix, calls, close)


@case("distances, Manhattan", 2, SQUARE)
def manhattan():
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise_distances

    peers = {
        "SciPy": partial(cdist, metric="cityblock"),
        "scikit-learn": partial(pairwise_distances, metric="cityblock", n_jobs=-1),
    }
    return matrix_race("manhattan", peers)


@case("distances, Euclidean, exact peer", 2, SQUARE)
def euclidean():
    import numkong

    return matrix_race("euclidean", {"numkong": partial(numkong.cdist, metric="euclidean", threads=0)})


@case("distances, Euclidean, inexact peer", 1, SQUARE)
def euclidean_by_product():
    from sklearn.metrics import pairwise_distances

    return matrix_race("euclidean", {"scikit-learn": pairwise_distances})


def neighbour_race(rows, columns, *peers):
    """Peers that cannot leave a row out of its own search find one more, and drop it."""
    import faiss
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    points = normal(rows, columns)

    def by_faiss():
        singles = points.astype(np.float32)
        index = faiss.IndexFlatL2(columns)
        index.add(singles)
        return np.sqrt(index.search(singles, NEIGHBOURS + 1)[0][:, 1:])

    everyone = {
        "faiss": by_faiss,
        "k-d tree": lambda: cKDTree(points).query(points, NEIGHBOURS + 1, workers=-1)[0][:, 1:],
        "scikit-learn": lambda: (
            NearestNeighbors(n_neighbors=NEIGHBOURS, n_jobs=-1).fit(points).kneighbors()[0]
        ),
    }
    return Race(
        lambda: cv.nearest(points, k=NEIGHBOURS, metric="euclidean").distances,
        {name: everyone[name] for name in peers},
        in_single_precision,
    )


case("nearest", 2, "30k × 32, k = 10")(partial(neighbour_race, 30_000, 32, "faiss", "scikit-learn"))
case("nearest, embeddings", 2, "10k × 384, k = 10")(
    partial(neighbour_race, 10_000, 384, "faiss", "scikit-learn")
)
case("nearest, 3 columns", 2, "200k × 3, k = 10")(partial(neighbour_race, 200_000, 3, "k-d tree"))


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
