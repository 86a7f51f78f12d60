"""A model's score on rows that it was not fitted on."""

from dataclasses import dataclass

from covary._display.blocks import fixed, minus
from covary.messages import counted

_IN_WORDS = {4: "four", 5: "five"}


@dataclass(frozen=True)
class HeldOut:
    """How well the same model, fitted on other rows, predicts rows that it did not see.

    Attributes:
        measure: "R²", "AUC" for two classes, or "mean AUC" for more.
        value: the score.
        n: how many rows were predicted.
        fitted_on: how many rows each fit was given.
        folds: how many times the model was fitted, each time holding out other rows.
    """

    measure: str
    value: float
    n: int
    fitted_on: int
    folds: int

    def sentence(self) -> str:
        """The score and how it was found, in words."""
        rows = counted(self.n, "row")
        score = f"the model has {self.measure} = {minus(fixed(self.value).text)}"
        is_every_row = self.n > self.fitted_on
        if is_every_row and self.folds in _IN_WORDS:
            return f"In {_IN_WORDS[self.folds]}-fold cross-validation on {rows}, {score}."
        return f"On {rows} held out from its fit, {score}."
