"""Feature selectors: each method's scores, and the rules that turn them into masks."""

import threading

import numpy as np
from scipy.special import fdtrc
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.linear_model import LogisticRegression, lasso_path
from sklearn.metrics import mutual_info_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from factorglass.arrays import Flags, Floats, Floats32, Ints
from factorglass.errors import InputError
from factorglass.explain.tree_importance import total_gain
from factorglass.models import forest_trees
from factorglass.models.settings import ModelSpec
from factorglass.models.training import Rows, Training
from factorglass.selection.settings import Selector

ROW_CAPS = {"logistic": 20_000, "linear_svm": 20_000, "forest": 20_000, "adaboost": 7_500}
"""Past these, a seeded sample of the rows is scored."""
ROWS_PER_TREE = 5_000
BINS = 16
MAX_CLASSES = 20

# liblinear draws from one random stream per process, so fits on several threads would disturb each other.
_LIBLINEAR = threading.Lock()


def candidates(
    selector: Selector, X: Floats32, y: Floats, *, classes: bool, seed: int
) -> list[tuple[float, Flags]]:
    """Each of the selector's grid values, in order, with the mask of the columns of `X` that it keeps.

    `X` is (rows, features) with NaN gaps. `y` holds class numbers if `classes`; rows where it is NaN are left
    out. Equal scores go to the earlier column, and a constant or empty column ranks last. A mask is never
    empty: where a rule keeps nothing, it keeps the best single feature.
    """
    seed %= 2**31
    X, y = _labelled_rows(X, y, classes, ROW_CAPS.get(selector.method), seed)
    varies = np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)
    scores = np.full(X.shape[1], -np.inf)
    passed = np.zeros((len(selector.grid), X.shape[1]), dtype=bool)
    if varies.any():
        with threadpool_limits(1), np.errstate(all="ignore"):
            scores[varies], passed[:, varies] = _score(
                selector, X if varies.all() else X[:, varies], y, classes, seed
            )
    best_first = np.argsort(-scores, kind="stable")
    for value, mask in zip(selector.grid, passed, strict=True):
        count = {"best_k": int(value), "share": round(value * len(mask))}.get(selector.rule, 0)
        mask[best_first[: count or int(not mask.any())]] = True
    return list(zip(selector.grid, passed, strict=True))


def _labelled_rows(
    X: Floats32, y: Floats, classes: bool, cap: int | None, seed: int
) -> tuple[Floats32, Floats]:
    """The rows to score, column-major, with infinities as gaps and classes numbered from 0."""
    X, y = np.asarray(X), np.asarray(y, dtype=np.float64)
    if X.ndim != 2 or not X.shape[1] or y.shape != X.shape[:1]:
        raise InputError(
            f"Selection needs (rows, features) and one label per row, not {X.shape} and {y.shape}."
        )
    rows = np.flatnonzero(np.isfinite(y))
    if cap is not None and len(rows) > cap:
        rows = np.sort(np.random.default_rng(seed).choice(rows, cap, replace=False))
    values, numbers = np.unique(y[rows], return_inverse=True)
    if len(rows) < 3 or len(values) < 2:
        raise InputError("Selection needs at least three labelled rows, whose labels are not all the same.")
    if classes and len(values) > MAX_CLASSES:
        raise InputError(
            f"The label has {len(values)} values, and selection takes at most {MAX_CLASSES} classes."
        )
    X = np.asfortranarray(X[rows], dtype=np.float32)
    X[np.isinf(X)] = np.nan
    return X, numbers.astype(np.float64) if classes else y[rows]


def _score(
    selector: Selector, X: Floats32, y: Floats, classes: bool, seed: int
) -> tuple[Floats, Flags | bool]:
    """Each feature's score, and which features pass each grid value; False if the rule counts them."""
    grid = np.array(selector.grid)[:, None]
    match selector.method:
        case "variance":
            return np.array([np.nanvar(column, dtype=np.float64) for column in X.T]), False
        case "mutual_information":
            return _mutual_information(X, y, classes), False
        case "f_test":
            statistics, p_values = _f_test(X, y, classes)
            return statistics, _significant(selector.rule, p_values, grid)
        case "forest" | "adaboost":
            importance = (_forest if selector.method == "forest" else _adaboost)(X, y, classes, seed)
            enough = (importance >= grid * importance.mean()) & (importance > 0)
            return importance, selector.rule == "above_mean" and enough
        case _:
            Z = _standardised(X)
            fit = (
                _lasso(Z, y, selector.grid)
                if selector.method == "lasso"
                else _l1(selector, Z, y, classes, seed)
            )
            # The feature most correlated with the label is the first that an L1 penalty lets in.
            return np.abs((y - y.mean()) @ Z), fit > 1e-5


def _f_test(X: Floats32, y: Floats, classes: bool) -> tuple[Floats, Floats]:
    """Each feature's F and its p-value, on the rows where it has a value. scikit-learn's allow no gaps."""
    Z, present = _standardised(X), ~np.isnan(X)
    rows = present.sum(axis=0)
    if classes:
        members = y == np.unique(y)[:, None]
        counts = np.array([present[member].sum(axis=0) for member in members])
        explained = ((members @ Z) ** 2 / np.maximum(counts, 1)).sum(axis=0)
        terms = (counts > 0).sum(axis=0) - 1
    else:
        spread = np.array([np.var(y[known] - y[known][0]) for known in present.T]) * rows
        explained, terms = ((y - y.mean()) @ Z) ** 2 / spread, (spread > 0).astype(np.int64)
    # A standardised column's squares sum to the number of rows.
    freedom = rows - terms - 1
    statistics = explained / terms / (np.maximum(len(y) - explained, 0) / freedom)
    defined = (terms > 0) & (freedom > 0)
    return np.where(defined, statistics, 0), np.where(defined, fdtrc(terms, freedom, statistics), 1)


def _significant(rule: str, p_values: Floats, rates: Floats) -> Flags | bool:
    if rule == "fdr":  # Benjamini-Hochberg
        ordered = np.sort(p_values)
        under = ordered <= rates * np.arange(1, len(ordered) + 1) / len(ordered)
        return p_values <= np.where(under, ordered, -1).max(axis=1, keepdims=True)
    if rule == "fwe":  # Bonferroni
        return p_values < rates / len(p_values)
    return rule == "fpr" and p_values < rates


def _bins(values: Floats | Floats32) -> Ints:
    """Quantile bins from 1, and 0 for a gap. A value that fills several bins gets one to itself."""
    ordered = np.sort(values[~np.isnan(values)])
    edges, repeats = np.unique(ordered[np.arange(1, BINS) * len(ordered) // BINS], return_counts=True)
    bins = (~np.isnan(values)).astype(np.uint8)
    for edge, repeated in zip(edges, repeats > 1, strict=True):
        bins += values >= edge
        if repeated:
            bins += values > edge
    return bins.astype(np.int64)


def _mutual_information(X: Floats32, y: Floats, classes: bool) -> Floats:
    """Between binned feature and binned label, less the Miller-Madow bias of the bins in use."""
    target = y.astype(np.int64) if classes else _bins(y)
    width, scores = target.max() + 1, []
    for column in X.T:
        bins = _bins(column)
        table = np.bincount(bins * width + target, minlength=(bins.max() + 1) * width).reshape(-1, width)
        bias = (table.any(axis=0).sum() - 1) * (table.any(axis=1).sum() - 1) / (2 * len(y))
        scores.append(mutual_info_score(None, None, contingency=table) - bias)
    return np.array(scores)


def _standardised(X: Floats32) -> Floats:
    """Z-scores, with gaps at the mean."""
    Z = X.astype(np.float64)
    for column in Z.T:
        column -= np.nanmean(column)
        column[np.isnan(column)] = 0
        column /= column.std()
    return Z


def _lasso(Z: Floats, y: Floats, alphas: tuple[float, ...]) -> Floats:
    """Absolute coefficients, (alphas, features)."""
    fitted, path, _ = lasso_path(Z, (y - y.mean()) / y.std(), alphas=alphas, precompute=True, max_iter=10_000)
    return np.abs(path.T[[list(fitted).index(alpha) for alpha in alphas]])


def _l1(selector: Selector, Z: Floats, y: Floats, classes: bool, seed: int) -> Floats:
    """Absolute coefficients, (grid, features), the largest over one-against-the-rest fits.

    A label that is not a class is split at its median.
    """
    if not classes:
        middle = np.median(y)
        y = (y > middle if middle < y.max() else y == middle).astype(np.float64)
    targets = _against_the_rest(y)
    rows, sizes = np.ascontiguousarray(Z), []
    for C in selector.grid:
        model = _l1_classifier(selector.method, C, seed)
        with _LIBLINEAR:
            sizes.append(np.max([np.abs(model.fit(rows, target).coef_[0]) for target in targets], axis=0))
    return np.array(sizes)


def _against_the_rest(y: Floats) -> list[Floats]:
    """A target of 0 and 1 for each class. Two classes need only one."""
    return [y] if y.max() == 1 else [(y == number).astype(np.float64) for number in np.unique(y)]


def _l1_classifier(method: str, C: float, seed: int) -> LinearSVC | LogisticRegression:
    if method == "linear_svm":
        return LinearSVC(C=C, penalty="l1", dual=False, tol=1e-2, random_state=seed)
    # scikit-learn 1.10 retires C and liblinear here, but needs Python 3.12.
    if "alpha" in LogisticRegression().get_params():
        return LogisticRegression(alpha=1 / C, l1_ratio=1, solver="newton-cd-gram")
    return LogisticRegression(C=C, l1_ratio=1, solver="liblinear", random_state=seed)


def _binned(X: Floats32) -> Floats32:
    """Bin numbers, with gaps at the mean. Trees split these faster than raw values."""
    filled = (np.where(np.isnan(column), np.nanmean(column, dtype=np.float64), column) for column in X.T)
    return np.array([_bins(column) for column in filled], dtype=np.float32).T


def _forest(X: Floats32, y: Floats, classes: bool, seed: int) -> Floats:
    """The squared error that each feature's splits remove, which for classes is their Gini importance."""
    spec = ModelSpec(
        "forest",
        n_estimators=80,
        max_depth=5,
        subsample=min(1, ROWS_PER_TREE / len(y)),
        colsample_bytree=X.shape[1] ** -0.5,
        min_child_samples=min(20, len(y) // 10 + 1),
    )
    bins, targets = _binned(X), _against_the_rest(y) if classes else [y / y.std()]
    forests = (forest_trees.train(Rows(bins, target), None, Training(spec, seed)) for target in targets)
    return np.sum([total_gain(forest.predictor) for forest in forests], axis=0)


def _adaboost(X: Floats32, y: Floats, classes: bool, seed: int) -> Floats:
    boost, tree = (
        (AdaBoostClassifier, DecisionTreeClassifier)
        if classes
        else (AdaBoostRegressor, DecisionTreeRegressor)
    )
    model = boost(
        tree(max_depth=2, max_features="sqrt"), n_estimators=40, learning_rate=0.75, random_state=seed
    )
    return np.nan_to_num(model.fit(_binned(X), y).feature_importances_)
