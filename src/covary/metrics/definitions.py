"""Each measure's meaning and formula, in the order in which measures are shown."""

from typing import NamedTuple


class Definition(NamedTuple):
    meaning: str
    formula: str
    """y is an actual value, ŷ its prediction, and e = ŷ − y."""


DEFINITIONS = {
    "auc": Definition(
        "chance that a positive outscores a negative",
        "pairs won, with ties as half ÷ (positives × negatives)",
    ),
    "average_precision": Definition(
        "area under precision against recall",
        "mean of the precision at each positive's score",
    ),
    "log_loss": Definition("mean surprise, in nats", "−mean(ln p of the actual class)"),
    "brier": Definition("mean squared error of the probabilities", "mean((p − outcome)²)"),
    "accuracy": Definition("share of rows that are right", "right ÷ n"),
    "balanced_accuracy": Definition("accuracy if classes were equally common", "mean of each class's recall"),
    "precision": Definition("share of predicted positives that are right", "TP ÷ (TP + FP)"),
    "recall": Definition("share of positives that are found", "TP ÷ (TP + FN)"),
    "specificity": Definition("share of negatives that are found", "TN ÷ (TN + FP)"),
    "f1": Definition("harmonic mean of precision and recall", "2TP ÷ (2TP + FP + FN)"),
    "mcc": Definition(
        "Matthews' correlation of actual and predicted",
        "cov(y, ŷ) ÷ √(var(y) · var(ŷ)), on class flags",
    ),
    "kappa": Definition("Cohen's agreement beyond chance", "(accuracy − chance) ÷ (1 − chance)"),
    "mse": Definition("mean squared error", "mean(e²)"),
    "rmse": Definition("root mean squared error", "√mse"),
    "mae": Definition("mean absolute error", "mean(|e|)"),
    "median_ae": Definition("median absolute error", "median(|e|)"),
    "max_error": Definition("largest absolute error", "max(|e|)"),
    "bias": Definition("mean of predicted less actual", "mean(e)"),
    "mape": Definition("mean error as a share of each value", "mean(|e| ÷ |y|)"),
    "smape": Definition("the same, of the mean of both values", "mean(2|e| ÷ (|y| + |ŷ|))"),
    "wape": Definition("total error as a share of the total", "Σ|e| ÷ Σ|y|"),
    "rmsle": Definition("root mean squared error of the logs", "√mean((ln(1 + ŷ) − ln(1 + y))²)"),
    "r2": Definition("share of the variance that is predicted", "1 − Σe² ÷ Σ(y − ȳ)²"),
    "explained_variance": Definition("the same, forgiving a constant bias", "1 − var(e) ÷ var(y)"),
}
