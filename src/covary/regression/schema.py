"""Version 2 of the model file. Field names are the file's keys, in order: never rename them.

Nothing here imports a working class, so no change to one can change a file. `saving/` converts.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, TypeAlias

from covary._io.documents import DocumentFormat
from covary._io.typed_json import Finite, FiniteFloats, Floats, Record, Temporal, require

Kind: TypeAlias = Literal[
    "binary", "nominal", "ordinal", "discrete", "continuous", "datetime", "text", "identifier", "constant"
]
Storage: TypeAlias = Literal["float", "integer", "boolean", "text", "datetime", "unsupported"]
Level: TypeAlias = str | bool | int | float | Temporal

_PENALTIES = ("ridge", "lasso", "elasticnet")
_UNCLUSTERED_ERRORS = ("classical", "hc1", "hc3", "survey")


@dataclass(frozen=True, kw_only=True)
class Column(Record):
    name: str
    kind: Kind
    storage: Storage
    levels: list[Level]
    labelled: bool
    unit: float
    asymmetric: bool

    def validate(self) -> None:
        require(self.labelled or self.storage not in ("text", "unsupported"), "text is read as numbers")


@dataclass(frozen=True, kw_only=True)
class ColumnNode(Record):
    column: str


@dataclass(frozen=True, kw_only=True)
class DummiesNode(Record):
    column: str
    levels: list[int]
    """The indices of the levels that get a dummy."""


@dataclass(frozen=True, kw_only=True)
class NumberNode(Record):
    number: Finite | int | bool


@dataclass(frozen=True, kw_only=True)
class CallNode(Record):
    call: str
    args: list[Node]


@dataclass(frozen=True, kw_only=True)
class TransformNode(Record):
    """One of formulaic's stateful transforms, such as a spline. Its options and state are formulaic's."""

    call: str
    args: list[Node]
    options: dict[str, Any]
    state: dict[str, Any]
    width: int


Node: TypeAlias = ColumnNode | DummiesNode | NumberNode | CallNode | TransformNode
"""A formula's factor, as an expression tree."""


@dataclass(frozen=True, kw_only=True)
class Measure(Record):
    type: Literal["measure"] = "measure"
    columns: list[Column]

    def validate(self) -> None:
        _require_one_column(self.columns, labelled=False)


@dataclass(frozen=True, kw_only=True)
class FilledMeasure(Record):
    type: Literal["filled"] = "filled"
    columns: list[Column]
    fill: float

    def validate(self) -> None:
        _require_one_column(self.columns, labelled=False)


@dataclass(frozen=True, kw_only=True)
class Category(Record):
    type: Literal["category"] = "category"
    columns: list[Column]
    gap_level: bool
    """Whether missing values are a level of their own."""

    def validate(self) -> None:
        _require_one_column(self.columns, labelled=True)


@dataclass(frozen=True, kw_only=True)
class Product(Record):
    type: Literal["product"] = "product"
    name: str
    terms: list[str]
    columns: list[Column]
    factors: list[Node]

    def validate(self) -> None:
        require(self.terms and self.columns and self.factors, "a product is empty")


Feature: TypeAlias = Measure | FilledMeasure | Category | Product


@dataclass(frozen=True, kw_only=True)
class Predictor(Record):
    """A coordinate is an index among: the intercept, the numeric terms, the target, and every level.

    Categories come in order of their number of levels, and otherwise in the order of `features`.
    """

    features: list[Feature]
    family: str
    exposure: Column | None
    layout: list[str]
    by_position: bool
    unit: FiniteFloats
    origin: FiniteFloats
    mix: FiniteFloats | None
    places: list[int]
    """The coordinate of each coefficient."""
    coefficients: FiniteFloats
    absent: list[int]
    """The coordinates of the levels that no complete row had."""
    covariance: Floats | None
    """The lower triangle, row by row."""
    variance: float
    df: float
    smearing: float | None
    means: Predictor | None
    """For a logged target of uneven spread, what predicts its mean."""

    def validate(self) -> None:
        count = len(self.places)
        require(self.coefficients.shape == (count,), "its coefficients do not match their coordinates")
        if self.covariance is not None:
            triangle = count * (count + 1) // 2
            require(self.covariance.shape == (triangle,), "its covariance does not match its coefficients")


@dataclass(frozen=True, kw_only=True)
class Exactness(Record):
    method: Literal["exact", "sketched", "sampled"]
    bound: float
    detail: str


@dataclass(frozen=True, kw_only=True)
class JointTest(Record):
    statistic: float
    df: int
    p: float


@dataclass(frozen=True, kw_only=True)
class Path(Record):
    alphas: Floats
    estimates: Floats
    standardized: Floats
    loss: Floats
    loss_se: Floats

    def validate(self) -> None:
        shapes = {self.alphas.shape, self.loss.shape, self.loss_se.shape}
        require(shapes == {(self.alphas.size,)}, "its losses do not match its alphas")


@dataclass(frozen=True, kw_only=True)
class Posterior(Record):
    prior_sd: Floats
    sd: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, kw_only=True)
class Section(Record):
    """What one estimator adds. Its keys are declared in the `schema.py` of that estimator's package."""

    estimator: str
    content: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Results(Record):
    skipped: dict[str, str]
    notes: list[str]
    exactness: Exactness
    target: str
    family: str
    features: list[str]
    terms: list[str]
    estimate: Floats
    se: Floats
    standardized: Floats
    se_kind: str
    confidence: float
    reference: dict[str, Level]
    positive: Level | None
    log_target: bool
    n: float
    dropped: int
    gaps: dict[str, int]
    r2: float
    deviance: float
    null_deviance: float
    df_residual: float
    df_tests: float
    sigma: float
    adj_r2: float
    f: float
    model_p: float
    aic: float
    dispersion: float
    clusters: int | None
    tests: dict[str, JointTest]
    vif: dict[str, float]
    condition: float
    identities: dict[str, str]
    separated: list[str]
    rare_levels: dict[str, int]
    penalty: str | None
    alpha: float | None
    l1_ratio: float | None
    path: Path | None
    selection: Floats | None
    posterior: Posterior | None
    spans: dict[str, list[int]]
    """For each feature, the start and stop of its terms."""
    term_df: Floats | None
    vcov: Floats | None
    """The lower triangle, row by row. Without it, it is worked out from the predictor's."""
    section: Section | None
    missing_information: Floats | None
    imputations: list[Model]
    """The fit to each imputed table."""
    fallback: Model | None
    """Beside those, the fit that flags missing values."""

    def validate(self) -> None:
        self._validate_shapes()
        require(0 < self.confidence < 1, "its confidence is not between 0 and 1")
        if self.penalty:
            require(self.penalty in _PENALTIES, "its penalty is not known")
            return
        require(self.se_kind in _UNCLUSTERED_ERRORS or self.clusters, "its kind of errors is not known")
        with_terms = {name for name, (start, stop) in self.spans.items() if start < stop}
        tested = {name for name, test in self.tests.items() if test.df}
        require(self.vif.keys() >= with_terms | tested, "a feature has no VIF")

    def _validate_shapes(self) -> None:
        count = len(self.terms)
        by_term = [self.estimate, self.se, self.standardized]
        if self.selection is not None:
            by_term.append(self.selection)
        by_term += [values for values in (self.term_df, self.missing_information) if values is not None]
        if self.vcov is not None:
            require(self.vcov.shape == (count * (count + 1) // 2,), "its covariance does not match its terms")
        if self.posterior is not None:
            by_term += vars(self.posterior).values()
        require(all(values.shape == (count,) for values in by_term), "its estimates do not match its terms")

        for span in self.spans.values():
            require(len(span) == 2 and 0 <= span[0] <= span[1] <= count, "its spans do not match its terms")
        spans = sorted(self.spans.values())
        require(all(first[1] <= second[0] for first, second in pairwise(spans)), "its spans overlap")
        if self.path is not None:
            shapes = {self.path.estimates.shape, self.path.standardized.shape}
            require(shapes == {(self.path.alphas.size, count)}, "its path does not match its terms")


@dataclass(frozen=True, kw_only=True)
class Model(Record):
    results: Results
    predictor: Predictor

    def validate(self) -> None:
        require(self.results.family == self.predictor.family, "it names two families")
        for member in self.results.imputations:
            require(member.predictor.features == self.predictor.features, "its fits differ in their features")


def _from_version_1(document: dict[str, Any]) -> None:
    document["results"] |= {"term_df": None, "vcov": None, "section": None}
    document["results"] |= {"missing_information": None, "imputations": [], "fallback": None}
    document["predictor"]["means"] = None


FORMAT = DocumentFormat(
    kind="model",
    version=2,
    schema=Model,
    command="covary regress --save",
    has_checksum=True,
    migrations=[_from_version_1],
)


def _require_one_column(columns: list[Column], *, labelled: bool) -> None:
    require(len(columns) == 1 and columns[0].labelled == labelled, "a feature has the wrong columns")
