"""What a model of several classes adds to its file. Field names are the file's keys: never rename them."""

from dataclasses import dataclass

from covary._io.typed_json import Floats, Record, require
from covary.regression.schema import JointTest, Level


@dataclass(frozen=True, kw_only=True)
class Ordinal(Record):
    """The predictor's coefficients are the first cut's, and then a shift for each later cut."""

    classes: list[Level]
    thresholds: Floats
    threshold_se: Floats
    proportional_odds: dict[str, JointTest]

    def validate(self) -> None:
        require(len(self.classes) > 1, "it has too few classes")
        shapes = {self.thresholds.shape, self.threshold_se.shape}
        require(shapes == {(len(self.classes) - 1,)}, "its thresholds do not match its classes")


@dataclass(frozen=True, kw_only=True)
class Multinomial(Record):
    """The predictor's coefficients are those of each class in turn, but for the reference."""

    classes: list[Level]

    def validate(self) -> None:
        require(len(self.classes) > 1, "it has too few classes")
