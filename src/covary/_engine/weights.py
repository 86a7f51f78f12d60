"""Row weights: finding their column, checking and reading it, and what each kind of weight means."""

from dataclasses import dataclass

from covary._data.column import Column
from covary._data.table import Batch
from covary._engine.choosing import number_named, role_name
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError, check_choice
from covary.messages import Message, Option

_LARGEST_WEIGHT = 1e100


@dataclass(frozen=True)
class WeightKind:
    note: str
    """The template of the note that tells the reader what the `{column}` of weights means."""
    repeats_rows: bool = False
    """Whether a row counts as that many observations."""
    needs_robust_errors: bool = False
    allows_classical_errors: bool = True
    """If they are asked for by name."""
    describes_population: bool = True
    """Whether an average over the rows should be weighted."""


WEIGHT_KINDS = {
    "precision": WeightKind(
        "The weight {column!r} is each row's precision: the larger it is, the less that row's values stray.",
        describes_population=False,
    ),
    "frequency": WeightKind("The weight {column!r} says how many times each row counts.", repeats_rows=True),
    "sampling": WeightKind(
        "The weight {column!r} says how many members of the population each row stands for.",
        needs_robust_errors=True,
        allows_classical_errors=False,
    ),
}
"""The kinds that `weight_kind=` can name."""

UNSTATED = WeightKind(
    "Rows are weighted by {column!r}, and the evidence is only that of the real number of rows. "
    "If a row stands for that many observations, pass {counts}.",
    needs_robust_errors=True,
)
"""What is safe whatever the weights mean."""


def weight_kind_named(name: str | None, has_weights: bool) -> WeightKind:
    """What `weight_kind=` says, checked against `weights=`."""
    check_choice("weight_kind", name, (None, *WEIGHT_KINDS))
    if has_weights:
        return UNSTATED if name is None else WEIGHT_KINDS[name]
    if name not in (None, "precision"):
        raise CovaryError(
            "{option} needs weights. Name their column in {remedy}.",
            code="option_needs_another",
            option=Option("weight_kind", name),
            remedy=Option("weights"),
        )
    return WEIGHT_KINDS["precision"]


@dataclass(frozen=True)
class Weights:
    """A column of weights and their kind. Without a column, each row counts once."""

    column: Column | None = None
    kind: WeightKind = WEIGHT_KINDS["frequency"]
    are_whole: bool = False
    """Known only once `infer_weights` has read them."""

    @property
    def name(self) -> str | None:
        return self.column.name if self.column else None

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,) if self.column else ()

    @property
    def are_counts(self) -> bool:
        return self.kind.repeats_rows

    @property
    def describe_a_sample(self) -> bool:
        """Whether a variance or a quantile is that of repeated rows, and not of a population.

        Whole numbers of no stated kind are read so, but only `are_counts` lets them add to the evidence.
        """
        return self.are_counts or (self.kind == UNSTATED and self.are_whole)

    def of(self, batch: Batch) -> Vector | None:
        """A fresh copy of a batch's weights, which `infer_weights` has checked."""
        return batch.block(self.columns)[0] if self.column else None

    def read_checked(self, batch: Batch) -> Vector | None:
        """A batch's weights, checked as they are read, which spares a pass. Never write to them.

        A missing weight stays NaN, for the caller to leave its row out.
        """
        if self.column is None:
            return None
        values = batch.numbers(self.column)
        is_negative = values < 0
        if is_negative.any():
            raise _negative_weight(self.column, batch.row_hint(int(is_negative.argmax())))
        return values

    def notes(self) -> list[str]:
        if self.column is None:
            return []
        template = self.kind.note
        counts = Option("weight_kind", "frequency")
        return [Message(template, code="weight_kind", column=self.column.name, counts=counts)]


def weight_column(source: Source, name: object) -> Column | None:
    """The column that `weights=` names, which must hold numbers. No values are read."""
    column_name = role_name(source, "weights", name)
    if column_name is None:
        return None

    storage = source.storage(column_name)
    if storage not in ("float", "integer", "boolean"):
        raise CovaryError(
            "Cannot weight by {column!r}: it does not hold numbers. Name a numeric column.",
            code="not_numeric",
            column=column_name,
        )
    return Column(column_name, "continuous", storage)


def infer_weights(source: Source, name: str | None, kind: str | None = None) -> Weights:
    """What `weights=` and `weight_kind=` say. All the weights are read first, to check them."""
    column = weight_column(source, name)
    weight_kind = weight_kind_named(kind, has_weights=column is not None)
    if column is None:
        return Weights()
    number_named(source, column.name)  # Refuses numbers that are declared to be a category with no order.

    (distribution,) = source.distributions([column])
    if distribution.missing:
        raise CovaryError(
            "Cannot weight by {column!r}: it has {count:counted missing value}. Fill or drop them.",
            code="missing_values",
            column=column.name,
            count=distribution.missing,
        )
    if distribution.low < 0:
        raise _negative_weight(column)
    if distribution.high == 0:
        raise CovaryError(
            "Cannot weight by {column!r}: the weights are all 0. Correct them.",
            code="zero_weights",
            column=column.name,
        )
    return Weights(column, weight_kind, are_whole=distribution.whole)


def check_squarable(mean_weight: float, weights: Weights) -> None:
    """Robust errors square the weights."""
    if weights.column and not 1 / _LARGEST_WEIGHT < mean_weight < _LARGEST_WEIGHT:
        raise CovaryError(
            "The weights in {column!r} are too large or too small to be squared. Rescale them.",
            code="overflow",
            column=weights.name,
        )


def _negative_weight(column: Column, row_hint: str = "") -> CovaryError:
    return CovaryError(
        "Cannot weight by {column!r}: it holds a negative value{row_hint}. Weights must be 0 or more.",
        code="negative_weight",
        column=column.name,
        row_hint=row_hint,
    )
