"""covary's steps and models as scikit-learn estimators.

Data frames may hold columns of any kinds. Other input is read as an array of numbers.
"""

try:
    from covary.sklearn.regressor import Regression
    from covary.sklearn.selector import Selector
    from covary.sklearn.transformers import Discretizer, Normalizer
except ImportError as error:
    raise ImportError(
        'covary.sklearn needs scikit-learn. Run pip install ".[sklearn]" in a clone of covary.'
    ) from error

__all__ = ["Discretizer", "Normalizer", "Regression", "Selector"]
