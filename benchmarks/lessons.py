"""python -m benchmarks.lessons FOLDER: whether `analyze` tells what is known about some real tables.

The folder has a Parquet file for each table, and `lessons.json` with its target, the findings that would
tell each lesson, the findings that would be false, and the columns that must stay in the model.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import polars as pl

import covary as cv
from covary.analysis.finding import FIRST_SCREEN


class Score(NamedTuple):
    table: str
    lessons: int
    told: int
    is_harmed: bool


def scores(folder):
    labels = json.loads((folder / "lessons.json").read_text())
    return [_score(folder / f"{table}.parquet", known) for table, known in labels.items()]


def _score(path, known):
    analysis = cv.analyze(pl.read_parquet(path), known["target"])
    screen = analysis.findings[:FIRST_SCREEN]
    told = [any(_has(screen, kind, each["columns"]) for kind in each["kinds"]) for each in known["lessons"]]
    is_false = any(_has(analysis.findings, each["kind"], each["columns"]) for each in known["must_not"])
    is_lacking = not _modelled(analysis.model).issuperset(known["keep"])
    return Score(path.stem, len(told), sum(told), is_false or is_lacking)


def _has(findings, kind, columns):
    return any(finding.kind == kind and set(columns) <= set(finding.columns) for finding in findings)


def _modelled(model):
    if isinstance(model, cv.Grouped):
        return set().union(*map(_modelled, model.groups.values()))
    return {*model.features, *model.absorbed, model.exposure} if model is not None else set()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    results = scores(parser.parse_args().folder)
    for score in results:
        if score.told < score.lessons or score.is_harmed:
            print(score)
    _, lessons, told, harmed = zip(*results, strict=True)
    print(f"Told {sum(told)} of {sum(lessons)} lessons. Harmed {sum(harmed)} of {len(results)} tables.")


if __name__ == "__main__":
    main()
