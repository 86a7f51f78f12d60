"""What a negative binomial model adds to its file. Field names are the file's keys: never rename them."""

from dataclasses import dataclass

from covary._io.typed_json import Record, require


@dataclass(frozen=True, kw_only=True)
class Shape(Record):
    theta: float

    def validate(self) -> None:
        require(self.theta > 0, "its theta is not above 0")
