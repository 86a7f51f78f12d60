"""A Cox model's section of the model file. Field names are the file's keys: never rename them."""

from dataclasses import dataclass

from covary._io.typed_json import Finite, FiniteFloats, Record, require
from covary.regression.schema import JointTest


@dataclass(frozen=True, kw_only=True)
class Cox(Record):
    event: str
    events: Finite
    concordance: float
    proportionality: dict[str, JointTest]
    times: FiniteFloats
    hazard: FiniteFloats
    """The rise in the baseline's cumulative hazard at each time."""
    se: FiniteFloats
    moments: FiniteFloats
    """Coefficients × times."""
    last_time: Finite
    horizon: Finite
    gives_share: bool

    def validate(self) -> None:
        shapes = {self.times.shape, self.hazard.shape, self.se.shape, self.moments.shape[1:]}
        require(self.times.size and shapes == {(self.times.size,)}, "its hazards do not match its times")
        require((self.hazard > 0).all(), "its hazard does not rise")
        require((self.times[1:] > self.times[:-1]).all(), "its times do not rise")
        require(0 <= self.horizon <= self.last_time, "its horizon is not among its times")
