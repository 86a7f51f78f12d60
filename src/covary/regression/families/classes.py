"""The families whose target is one of several classes: in order, or not."""

from dataclasses import replace

from covary._data.column import Column
from covary.errors import CovaryError
from covary.messages import Cell, Option
from covary.regression.families.base import Family
from covary.regression.families.links import Logit

MOST_CLASSES = 100


class ClassFamily(Family):
    link = Logit()
    support = None
    estimator = "categorical"
    reads_classes = True

    def coded(self, target: Column) -> Column:
        """Each row's target is then the index of its class."""
        if len(target.levels) > MOST_CLASSES:
            raise CovaryError(
                "The target {column!r} has {count:,} different values, and the {family} family takes at most "
                "{limit}. Pool them into fewer classes, or if they are amounts use {remedy}.",
                code="too_many_classes",
                column=target.name,
                count=len(target.levels),
                family=self.name,
                limit=MOST_CLASSES,
                remedy=Option("family", "linear"),
            )
        return replace(target, kind="nominal")


class Ordinal(ClassFamily):
    """Proportional odds: P(y ≤ k) = logistic(threshold k − xᵀb)."""

    name = "ordinal"

    def check_column(self, target: Column) -> None:
        if target.kind == "nominal" and target.storage == "text" and len(target.levels) > 2:
            raise CovaryError(
                "An ordinal model needs the order of {column!r}, whose classes are {levels:listed 4}. "
                "List them all from low to high in {kinds}, or use {remedy} if they have no order.",
                code="unordered_target",
                column=target.name,
                levels=[Cell(level) for level in target.levels],
                kinds=Option("kinds"),
                remedy=Option("family", Multinomial.name),
            )

    def coded(self, target: Column) -> Column:
        if target.kind == "nominal" and target.storage != "text":
            target = replace(target, levels=tuple(sorted(target.levels)))  # type: ignore[type-var]
        return super().coded(target)


class Multinomial(ClassFamily):
    """Baseline-category logits: each class has its own log odds against the reference class."""

    name = "multinomial"
    has_reference_class = True

    def check_column(self, target: Column) -> None:
        """Any values can name classes."""
