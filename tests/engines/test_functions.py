"""Each public function gives the same answer in memory, streamed and on Spark."""

import math

import pytest

import covary as cv
from tests.engines.tables import CLINIC, collected

AGE, SKEWED, DOSE, COST, WAIT = "age.years", "Age.Years", "dose `mg`", "^cost$", "wait weeks"
FEATURES = [AGE, DOSE, "site", "seen"]
QUERIES = CLINIC[[5, 1990]]

EXACT = {
    "profile": lambda data: cv.profile(data),
    "profile by": lambda data: cv.profile(data, by="site", columns=[AGE, "urgent"]),
    "profile weighted": lambda data: cv.profile(data, weights="visits", columns=[DOSE, "site"]),
    "covariance": lambda data: cv.covariance(data),
    "covariance complete": lambda data: cv.covariance(data, missing="complete", weights="visits"),
    "pearson": lambda data: cv.correlate(data),
    "pearson by": lambda data: cv.correlate(data, columns=[AGE, DOSE], against=WAIT, by="urgent"),
    "partial": lambda data: cv.correlate(data, columns=[COST, WAIT, DOSE], given=[AGE, "site"]),
    "spearman of few values": lambda data: cv.correlate(data, columns=["ward", "visits"], method="spearman"),
    "information": lambda data: cv.information(data),
    "rank by pearson": lambda data: cv.rank(data, WAIT, by="pearson"),
    "rank by mi": lambda data: cv.rank(data, "site", by="mi"),
    "pca": lambda data: cv.pca(data),
    "canonical": lambda data: cv.canonical(data, [AGE, DOSE], [WAIT, COST, "visits"]),
    "linear": lambda data: cv.regress(data, WAIT),
    "robust": lambda data: cv.regress(data, WAIT, FEATURES, se="hc3", weights=SKEWED),
    "clustered": lambda data: cv.regress(data, WAIT, FEATURES, cluster="ward", missing="indicator"),
    "logistic": lambda data: cv.regress(data, "urgent", FEATURES),
    "poisson": lambda data: cv.regress(data, "visits", FEATURES, family="poisson", exposure=SKEWED),
    "ridge": lambda data: cv.regress(data, WAIT, FEATURES, penalty="ridge"),
    "lasso": lambda data: cv.regress(data, WAIT, FEATURES, penalty="lasso", cluster="ward"),
    "penalised logistic": lambda data: cv.regress(data, "urgent", [AGE, "site"], penalty="elasticnet"),
    "score": lambda data: cv.score(COST, WAIT, data=data),
    "score of classes": lambda data: cv.score("visits", "ward", data=data, task="classes"),
    "autocorrelate": lambda data: cv.autocorrelate(data, WAIT, time="patient_id", max_lag=5),
    "nearest": lambda data: cv.nearest(data, QUERIES, k=3),
    "nearest by mahalanobis": lambda data: cv.nearest(
        data, QUERIES, columns=[AGE, WAIT], metric="mahalanobis"
    ),
}
TABLES = {
    "normalize": lambda data: cv.normalize(data),
    "percentile": lambda data: cv.normalize(data, "percentile", columns=[DOSE, COST]),
    "discretize": lambda data: cv.discretize(data, 4, labels=True),
    "prepare": lambda data: cv.prepare(data, target=WAIT).apply(data),
    "select": lambda data: cv.select(data, target=WAIT, max_correlation=0.5).apply(data),
    "predictions": lambda data: cv.regress(CLINIC, WAIT, FEATURES).augment(data, interval="prediction"),
    "components": lambda data: cv.pca(data, components=2).transform(data),
}


def differences(found, wanted, place="result"):
    """Where two results differ. Numbers must agree to nine digits, or be equally close to nothing."""
    if isinstance(wanted, dict) and isinstance(found, dict) and list(found) == list(wanted):
        return [line for key in wanted for line in differences(found[key], wanted[key], f"{place}.{key}")]
    if isinstance(wanted, list) and isinstance(found, list) and len(found) == len(wanted):
        return [line for k, one in enumerate(wanted) for line in differences(found[k], one, f"{place}[{k}]")]
    if isinstance(wanted, float) and isinstance(found, float):
        same = math.isclose(found, wanted, rel_tol=1e-9, abs_tol=1e-12)
        same |= math.isnan(found) and math.isnan(wanted)
    else:
        same = found == wanted
    return [] if same else [f"{place}: {found!r:.200} is not {wanted!r:.200}"]


def assert_same(found, wanted):
    lines = differences(found, wanted)
    assert not lines, "\n".join(lines[:8])


@pytest.mark.parametrize("call", EXACT.values(), ids=EXACT)
def test_exact_results_match_memory(call, large_clinic):
    found = call(large_clinic)
    found_values, wanted = found.to_dict(), call(CLINIC).to_dict()
    assert set(found_values.pop("notes")) >= set(wanted.pop("notes"))
    assert_same(found_values, wanted)
    assert str(found)
    assert len(found.to_frame())


@pytest.mark.parametrize("call", TABLES.values(), ids=TABLES)
def test_transformed_tables_are_lazy_and_match_memory(call, large_clinic):
    found = call(large_clinic)
    assert type(found) is type(large_clinic)
    assert_same(*(table.to_dict(as_series=False) for table in (collected(found), call(CLINIC))))


@pytest.mark.parametrize(
    ("call", "alternative"),
    [
        (lambda data: cv.correlate(data, method="kendall"), "spearman"),
        (lambda data: cv.distances(data), "nearest"),
        (lambda data: cv.nearest(data), "queries"),
        (lambda data: cv.autocorrelate(data, WAIT), "time="),
    ],
)
def test_what_needs_every_row_at_once_is_refused_with_an_alternative(call, alternative, large_clinic):
    with pytest.raises(cv.CovaryError, match=alternative):
        call(large_clinic)


def test_analyze_finds_the_same_and_writes_its_report(large_clinic, tmp_path):
    found, wanted = cv.analyze(large_clinic, WAIT), cv.analyze(CLINIC, WAIT)
    assert [(f.kind, f.columns) for f in found.findings] == [(f.kind, f.columns) for f in wanted.findings]
    assert found.drivers.columns[:3] == wanted.drivers.columns[:3]
    assert_same(found.model.to_dict(), wanted.model.to_dict())
    found.save(tmp_path / "report.html")
    assert WAIT in (tmp_path / "report.html").read_text(encoding="utf-8")
