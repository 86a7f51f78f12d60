"""False alarms, power and coverage, over many tables."""

import numpy as np
import polars as pl
import pytest

import covary as cv
from tests import reference
from tests.subgroups.tables import jaccard, members, people, planted

pytestmark = pytest.mark.simulation
RUNS = 60


def alarm_rate(make_table, target="y", **options):
    rngs = np.random.default_rng(0).spawn(RUNS)
    return np.mean([bool(cv.segments(make_table(rng), target, **options).segments) for rng in rngs])


@pytest.mark.parametrize(("name", "target"), [("telco", "Churn"), ("insurance", "charges")])
def test_a_shuffled_target_seldom_gives_a_segment(name, target):
    table = pl.read_parquet(reference.path(f"lessons/{name}.parquet"))
    assert (
        alarm_rate(lambda rng: table.with_columns(table[target][rng.permutation(len(table))]), target) <= 0.05
    )


def test_nor_does_a_table_of_many_identical_rows():
    table = people().select("region", "member")
    assert alarm_rate(lambda rng: table.with_columns(y=rng.random(len(table)) < 0.2)) <= 0.05


def test_nor_do_heavy_tails_under_uneven_weights():
    table = people(rows=1000)
    assert alarm_rate(lambda rng: table.with_columns(y=rng.lognormal(0, 2, 1000)), weights="spend") <= 0.05


def test_nor_do_the_effects_of_clusters():
    site = np.arange(1200) % 60
    table = people(rows=60)[site].with_columns(site=site)

    def with_site_effects(rng):
        return table.with_columns(y=rng.normal(size=60)[site] + rng.normal(size=len(site)))

    assert alarm_rate(with_site_effects, cluster="site") <= 0.05


def test_a_planted_segment_is_found_alone_and_its_interval_covers_its_true_mean():
    effect = 0.75
    found = []
    covered = []
    for seed in range(RUNS):
        table = planted(effect=effect, seed=seed)
        segments = cv.segments(table, "y").segments
        inside = segments[0].contains(table)
        found.append(len(segments) == 1 and jaccard(inside, members(table)) > 0.5)
        covered.append(segments[0].ci_low < effect * members(table)[inside].mean() < segments[0].ci_high)
    assert np.mean(found) >= 0.95
    assert np.mean(covered) >= 0.9


def test_the_search_for_a_rare_event_is_not_drawn_to_a_few_lucky_rows():
    table = people(rows=10_000)
    chance = np.where(members(table), 0.08, 0.01)
    found = []
    for rng in np.random.default_rng(0).spawn(RUNS):
        best = cv.segments(table.with_columns(y=rng.random(len(table)) < chance), "y")[0]
        found.append(jaccard(best.contains(table), members(table)) > 0.5)
    assert np.mean(found) >= 0.9
