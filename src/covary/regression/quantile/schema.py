"""A quantile model's section of the model file. Field names are the file's keys: never rename them."""

from dataclasses import dataclass

from covary._io.typed_json import Finite, Record, require


@dataclass(frozen=True, kw_only=True)
class Quantile(Record):
    quantile: Finite

    def validate(self) -> None:
        require(0 < self.quantile < 1, "its quantile is not between 0 and 1")
