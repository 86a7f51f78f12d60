"""The working of one covariance, with the user's own numbers."""

import numpy as np

from covary._display.blocks import Block, Formula, number
from covary._display.equations import equation, typeset
from covary.association.evidence import WorkedPair
from covary.messages import counted

_DIRECTIONS = {1: "rise together", -1: "move oppositely", 0: "show no line"}


def covariance_steps(sums: WorkedPair, n: float, ddof: int) -> list[Block]:
    """The formula, the deviations and the quotient, before any shrinkage or repair."""
    if sums.weights is None:
        w = ""
        denominator = "n"
        basis = counted(n, "row")
    else:
        w = "w"
        denominator = "Σw"
        basis = "these weights"
    if ddof:
        denominator += f" − {ddof}"

    x_mean, y_mean = (number(mean, 7) for mean in sums.means)
    divisor = n - ddof
    quotient = f"{sums.product / divisor:.15g}"
    return [
        Formula(
            f"cov = Σ{w}(x − x̄)(y − ȳ) ÷ ({denominator})",
            rf"\mathrm{{cov}} = \frac{{\sum {w}(x - \bar x)(y - \bar y)}}{{{typeset(denominator)}}}",
        ),
        f"On {basis}, the means are x̄ = {x_mean} and ȳ = {y_mean}. The first rows' deviations:",
        sums.table(with_squares=False),
        equation(
            "cov = # ÷ # = #", r"\mathrm{cov} = \frac{#}{#} = #", sums.product, divisor, quotient, digits=11
        ),
    ]


def interpretation(covariance: float) -> str:
    direction = _DIRECTIONS[int(np.sign(covariance))]
    return (
        f"By its sign, x and y {direction}. Its size is in the units of x times those of y, so use a "
        "correlation to judge strength. A covariance does not show that one column causes the other."
    )
