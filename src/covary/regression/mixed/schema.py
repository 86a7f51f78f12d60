"""A mixed model's section of the model file. Field names are the file's keys: never rename them."""

from dataclasses import dataclass

from covary._io.typed_json import Finite, FiniteFloats, Floats, Record, require
from covary.regression.schema import Column


@dataclass(frozen=True, kw_only=True)
class Groups(Record):
    """The last axis of `values`, `variances` and `links` has each group, and then a new one."""

    column: Column
    sizes: FiniteFloats
    df: Finite
    random: FiniteFloats
    """Effects × coordinates: each effect's column of Z."""
    values: FiniteFloats
    variances: FiniteFloats
    links: FiniteFloats
    league_variances: FiniteFloats
    league_df: Floats
    terms: list[str]
    combinations: FiniteFloats
    """Terms × effects."""
    units: FiniteFloats
    icc: float
    p: float

    def check_against(self, n_coordinates: int, n_coefficients: int) -> None:
        n_effects = len(self.terms)
        n_groups = len(self.column.levels)
        shapes = [
            (self.sizes, (n_groups,)),
            (self.random, (n_effects, n_coordinates)),
            (self.values, (n_effects, n_groups + 1)),
            (self.variances, (n_effects, n_effects, n_groups + 1)),
            (self.links, (n_effects, n_coefficients, n_groups + 1)),
            (self.league_variances, (n_effects, n_effects, n_groups)),
            (self.league_df, (n_groups,)),
            (self.combinations, (n_effects, n_effects)),
            (self.units, (n_effects,)),
        ]
        require(n_effects and self.column.labelled and self.df > 0, "its groups are not described")
        require(all(values.shape == shape for values, shape in shapes), "its effects do not match its groups")
