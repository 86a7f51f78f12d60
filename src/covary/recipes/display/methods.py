"""What the working says about each method of `normalize`."""

from typing import NamedTuple

from covary._display.blocks import Formula


class MethodText(NamedTuple):
    title: str
    formula: Formula
    interpretation: str


METHOD_TEXTS = {
    "zscore": MethodText(
        "z-scores",
        Formula("z = (x − mean) ÷ sd", r"z = \frac{x - \bar{x}}{s}"),
        "Each value is now its distance from the mean in standard deviations. The shape is unchanged: "
        "z-scores neither resist outliers nor make the values normal.",
    ),
    "minmax": MethodText(
        "min-max scaling",
        Formula("x′ = (x − min) ÷ (max − min)", r"x' = \frac{x - \min}{\max - \min}"),
        "The low end is now 0 and the high end 1. One extreme value squashes the rest.",
    ),
    "robust": MethodText(
        "robust scaling",
        Formula("x′ = (x − median) ÷ (q3 − q1)", r"x' = \frac{x - \mathrm{median}}{q_3 - q_1}"),
        "The middle half of the values now spans 1. Outliers stay far out, and do not squash the rest.",
    ),
    "percentile": MethodText(
        "percentiles",
        Formula("p = (mid-rank − ½) ÷ n", r"p = \frac{r - \frac{1}{2}}{n}"),
        "Each value is now the share that lies below it, with half of its ties. Only the order is kept.",
    ),
    "normal": MethodText(
        "normal scores",
        Formula("z = Φ⁻¹((mid-rank − ½) ÷ n)", r"z = \Phi^{-1}\left(\frac{r - \frac{1}{2}}{n}\right)"),
        "Each value is now where its percentile lies on a normal curve. Only the order is kept.",
    ),
    "log": MethodText(
        "the log",
        Formula("x′ = ln(x + shift)", r"x' = \ln(x + c)"),
        "Equal steps now mean equal ratios. The shift is 0, or with zeros the smallest positive value.",
    ),
    "unit": MethodText(
        "unit length",
        Formula("x′ = x ÷ √Σx²", r"x' = \frac{x}{\sqrt{\sum x^2}}"),
        "The squares now sum to 1, so the direction is kept and the size is lost.",
    ),
    "share": MethodText(
        "shares",
        Formula("x′ = x ÷ Σx", r"x' = \frac{x}{\sum x}"),
        "The values now sum to 1, and each is its share of the total.",
    ),
}
