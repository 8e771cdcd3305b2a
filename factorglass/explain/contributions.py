"""SHAP values of a Predictor, as plain arrays."""

from factorglass.arrays import Floats
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.predictor import Predictor
from factorglass.trees.shap_kernel import add_shap


def contributions(predictor: Predictor, X: Columns) -> tuple[Floats, float]:
    """SHAP values (rows, features) in Fortran order, and the base; a row's values and the base sum to its margin.

    The trees' values are path-dependent, as XGBoost's and LightGBM's own are. The linear part's are
    coefficient * (x - centre), and 0 at a gap.
    """
    columns = as_columns(X, predictor.n_features)
    values = predictor.linear_terms(columns)
    if predictor.trees is None:
        return values.T, predictor.intercept
    add_shap(predictor.trees, columns, values)
    return values.T, predictor.intercept + predictor.trees.expected_value
