"""How one group's figures were reached."""

from collections.abc import Iterator

from covary._display.blocks import Block, Formula, Grid, Heading, number
from covary._display.notation import level_text
from covary.comparison.display.answer import Answer
from covary.comparison.question import SAMPLE_ROWS
from covary.comparison.records import Difference

_GELBACH = Formula(
    "crude − adjusted = Σⱼ (x̄ⱼ in the group − x̄ⱼ in the reference) · bⱼ",
    r"\text{crude} - \text{adjusted} = \sum_j (\bar x_{j,\text{group}} - \bar x_{j,\text{reference}})\, b_j",
)
_ROBUSTNESS = Formula(
    "f² = t² / df,  robustness = (√(f⁴ + 4f²) − f²) / 2",
    r"f^2 = \frac{t^2}{\text{df}}, \quad \text{robustness} = \frac{\sqrt{f^4 + 4f^2} - f^2}{2}",
)


def working(answer: Answer, difference: Difference) -> Iterator[Block]:
    yield Heading(f"The crude figure for {level_text(difference.level)}")
    if answer.is_slope:
        yield f"The slope of {answer.target} on {answer.by}: {number(difference.crude.estimate)}."
    else:
        own, base = (answer.means[level].crude.estimate for level in (difference.level, answer.reference))
        yield (
            f"Its mean less that of {level_text(answer.reference)}: "
            f"{number(own)} − {number(base)} = {number(difference.crude.estimate)}."
        )
    if answer.held:
        yield from _adjustment(answer, difference)
    yield (
        f"Every estimate uses all {number(answer.n)} rows. The knots of curves, the candidates and the "
        f"checks behind the notes use a seeded sample of up to {SAMPLE_ROWS:,}."
    )


def _adjustment(answer: Answer, difference: Difference) -> Iterator[Block]:
    yield Heading("The adjusted figure")
    yield (
        "It is the group's coefficient in one least-squares fit that also has the columns held fixed. Each "
        "of their terms x has a coefficient b, and a column's part is the sum over its terms (Gelbach 2016):"
    )
    yield _GELBACH
    if answer.curved:
        yield "A curve's terms are those of a quadratic spline, which runs straight beyond its outer knots."
    rows = [
        ["crude", difference.crude.estimate, difference.crude.se],
        *([f"less {name}", part.estimate, part.se] for name, part in difference.explained.items()),
        ["adjusted", difference.adjusted.estimate, difference.adjusted.se],
    ]
    yield Grid(["", "estimate", "se"], rows)

    yield Heading("The robustness value")
    yield "From the adjusted figure's classical t, whatever the errors (Cinelli and Hazlett 2020):"
    yield _ROBUSTNESS
    value = difference.robustness
    if value < 1:
        yield f"Here f² = {number(value**2 / (1 - value))}, which gives {number(value)}."
    if strongest := difference.strongest:
        yield (
            f"Of what the other columns leave, {strongest.column} explains {number(strongest.group_share)} "
            f"of the group's variance and {number(strongest.target_share)} of the target's. That is as "
            f"strong as explaining {number(strongest.strength)} of both."
        )
