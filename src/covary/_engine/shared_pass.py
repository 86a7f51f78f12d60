"""Let several jobs on a stream or a Spark table read it together, though each is written on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from covary._engine.chunks import Chunk, Pass
from covary._summaries.summary import SummaryTuple


@dataclass(frozen=True)
class _Request:
    summarise: Chunk[Any]
    names: list[str]


class _Requested(BaseException):
    """Stops a job at its first pass. No handler of errors may catch it."""

    def __init__(self, request: _Request) -> None:
        self.request = request


def run_sharing_a_pass(real: Pass, jobs: Sequence[Callable[[Pass], Any]]) -> list[Any]:
    """Each job's result. The others' first passes ride on that of the first job.

    A rider is run up to its first pass, and later again from its start, so it must be pure.
    """
    leader, *riders = jobs
    results: dict[int, Any] = {}
    requests: dict[int, _Request] = {}
    for index, rider in enumerate(riders):
        try:
            results[index] = rider(_stop)
        except _Requested as stopped:
            requests[index] = stopped.request

    answers: dict[int, Any] = {}

    def carrying(summarise: Chunk[Any], names: Iterable[str], label: str) -> Any:
        if answers or not requests:
            return real(summarise, names, label)
        together = [_Request(summarise, list(names)), *requests.values()]
        read = [name for request in together for name in request.names]
        own, *others = real(partial(_summarise_each, together), read, label).parts
        answers.update(zip(requests, others, strict=True))
        return own

    def answered(index: int, summarise: Chunk[Any], names: Iterable[str], label: str) -> Any:
        return answers.pop(index) if index in answers else real(summarise, names, label)

    first = leader(carrying)
    for index in requests:
        results[index] = riders[index](partial(answered, index))
    return [first, *(results[index] for index in range(len(riders)))]


def _stop(summarise: Chunk[Any], names: Iterable[str], label: str) -> Any:
    raise _Requested(_Request(summarise, list(names)))


def _summarise_each(requests: Sequence[_Request], chunk: pl.DataFrame, first_row: int | None) -> SummaryTuple:
    def own_part(request: _Request) -> pl.DataFrame:
        return pl.DataFrame(
            [chunk.get_column(name) for name in dict.fromkeys(request.names or chunk.columns)]
        )

    return SummaryTuple(tuple(request.summarise(own_part(request), first_row) for request in requests))
