"""SHAP values of a Predictor, as plain arrays."""

from factorglass.arrays import Floats
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.predictor import Predictor
from factorglass.trees.shap_kernel import tree_shap


def contributions(predictor: Predictor, X: Columns) -> tuple[Floats, float]:
    """SHAP values (rows, features) and the base; a row's values and the base sum to its margin.

    The trees' values are path-dependent, as XGBoost's and LightGBM's own are. The linear part's are
    coefficient * (x - centre), and 0 at a gap.
    """
    columns = as_columns(X, predictor.n_features)
    if predictor.trees is None:
        values = predictor.linear_terms(columns)
    else:
        values = tree_shap(predictor.trees, columns)
        if predictor.coefficients.any():
            values += predictor.linear_terms(columns)
    return values.T, base_value(predictor)


def base_value(predictor: Predictor) -> float:
    """The expected margin: what a row's SHAP values are measured from."""
    return predictor.intercept + (predictor.trees.expected_value if predictor.trees else 0.0)
