"""covary's steps and models as scikit-learn estimators.

Data frames may hold columns of any kinds. Other input is read as an array of numbers.
"""

try:
    from covary.sklearn.additive import AdditiveClassification, AdditiveRegression
    from covary.sklearn.regression import Classification, Regression
    from covary.sklearn.selector import Selector
    from covary.sklearn.transformers import Discretizer, Encoder, Normalizer
except ImportError as error:
    raise ImportError(
        'covary.sklearn needs scikit-learn. Run pip install ".[sklearn]" in a clone of covary.'
    ) from error

__all__ = [
    "AdditiveClassification",
    "AdditiveRegression",
    "Classification",
    "Discretizer",
    "Encoder",
    "Normalizer",
    "Regression",
    "Selector",
]
