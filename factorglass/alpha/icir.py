"""A linear model that weights factors by their ICIR, after choosing among them step by step."""

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.evaluation.significance import mean_test
from factorglass.models.examples import Examples
from factorglass.models.model import Model
from factorglass.preprocessing import steps
from factorglass.trees.predictor import Predictor

# A factor with less of its variance left than this repeats the chosen ones.
_COLLINEAR = 1e-6


def train_icir(examples: Examples, columns: Ints, stepwise_t: float | None) -> Model:
    """mean(y) + b x the sum of ICIR x standardised factor, where b is the slope of y on that sum.

    ICIR is the mean over the standard deviation of a factor's correlations with y, date by date. A gap counts
    as the factor's mean, and a date on which a factor is constant as a correlation of 0.
    """
    X = examples.sample.X[:, columns]
    centre = np.nan_to_num([steps.means(series.astype(np.float64)) for series in X.T])
    moments = np.array([_moments(X[span] - centre, examples.y[span]) for span in examples.date_spans()])
    ics, pooled = _correlations(np.diagonal(moments, axis1=1, axis2=2), moments[:, -1]), moments.sum(axis=0)
    # With a single date there is no spread, and the weights are the correlations themselves.
    icir = ics.mean(axis=0) / np.maximum(steps.deviations(ics), 1e-9)
    if stepwise_t is not None:
        icir *= np.isin(np.arange(len(columns)), _stepwise(moments, icir, stepwise_t, examples.overlap()))
    weights = _quotient(icir, np.sqrt(np.diag(pooled)[:-1]))
    slope = _quotient(weights @ pooled[:-1, -1], weights @ pooled[:-1, :-1] @ weights)
    predictor = Predictor(float(examples.y.mean()), weights * max(float(slope), 0), centre)
    return Model(predictor.widened(columns, len(examples.sample.features)))


def _quotient(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.inf)


def _moments(X: Floats, y: Floats) -> Floats:
    """One date's sums of centred products, with y last."""
    values = np.column_stack([np.nan_to_num(X), y])
    values -= values[0]  # so that a constant becomes exactly 0
    values -= values.mean(axis=0)
    return values.T @ values


def _correlations(squares: Floats, with_y: Floats) -> Floats:
    """(dates, factors), from each column's sum of squares and of products with y, which comes last."""
    return _quotient(with_y[:, :-1], np.sqrt(squares[:, :-1] * squares[:, -1:]))


def _stepwise(moments: Floats, icir: Floats, least_t: float, overlap: int) -> list[int]:
    """The factor with the best ICIR, then each time the one whose partial correlation is most significant.

    A partial correlation counts in the direction of the factor's own ICIR, which is how it gets weighted.
    """
    # Only each column's squares and its product with y are kept up to date, as in a Cholesky factorisation.
    squares, with_y = np.diagonal(moments, axis1=1, axis2=2), moments[:, -1]
    chosen, floor = [int(np.abs(icir).argmax())], _COLLINEAR * squares
    loadings: list[Floats] = []
    while True:
        newest = chosen[-1]
        products = moments[:, newest] - sum(earlier * earlier[:, newest, None] for earlier in loadings)
        loadings.append(_quotient(products, np.sqrt(squares[:, newest, None])))
        squares, with_y = squares - loadings[-1] ** 2, with_y - loadings[-1] * loadings[-1][:, -1:]
        squares = np.where(squares > floor, squares, 0)
        partial = _correlations(squares, with_y) * np.sign(icir)
        t_stats = np.array([mean_test(series, overlap)["t_stat"] for series in partial.T])
        if not (t_stats >= least_t).any():
            return chosen
        chosen.append(int(np.nanargmax(t_stats)))
