from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import feature_selection as sk
from sklearn.linear_model import Lasso
from sklearn.preprocessing import scale

from factorglass.errors import InputError
from factorglass.selection.selectors import ROW_CAPS, candidates
from factorglass.selection.settings import RULES, Selector

pytestmark = pytest.mark.filterwarnings("error")


def planted(rows=800):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 12)).astype(np.float32)
    X[:, [3, 7]] *= 2
    return X, X[:, 3] - X[:, 7] + X[:, 8:] @ [0.15, 0.2, 0.25, 0.3] + 2 * rng.normal(size=rows)


def kept(selector, X, y, classes=False, seed=0):
    return [
        np.flatnonzero(mask).tolist() for _, mask in candidates(selector, X, y, classes=classes, seed=seed)
    ]


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("method", RULES)
def test_planted_features_are_found_among_gaps(method, classes):
    X, y = planted()
    if classes:
        y = np.digitize(y, [0] if classes == 2 else [-1, 1]) - 1.0
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    X[:, 0], X[:, 1], X[0, 2], y[:5] = np.nan, 4.0, np.inf, np.nan
    grid = {"lasso": [0.2], "logistic": [0.01], "linear_svm": [0.0025], "forest": [1.5], "adaboost": [1.5]}
    before = X.copy()
    assert kept(Selector(method, grid=grid.get(method, [2])), X, y, bool(classes)) == [[3, 7]]
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(
    ("rule", "oracle", "grid"),
    [
        ("best_k", lambda score, k: sk.SelectKBest(score, k=int(k)), (1, 4, 12)),
        ("share", lambda score, share: sk.SelectPercentile(score, percentile=100 * share), (0.25, 0.5)),
        ("fpr", lambda score, rate: sk.SelectFpr(score, alpha=rate), (0.01, 0.1, 0.5)),
        ("fdr", lambda score, rate: sk.SelectFdr(score, alpha=rate), (0.01, 0.1, 0.5)),
        ("fwe", lambda score, rate: sk.SelectFwe(score, alpha=rate), (0.01, 0.1, 0.5)),
    ],
)
def test_rules_equal_scikit_learn(rule, oracle, grid, classes):
    X, y = planted()
    y, score = ((y > 0) * 1.0, sk.f_classif) if classes else (y, sk.f_regression)
    expected = [oracle(score, value).fit(X, y).get_support(indices=True).tolist() for value in grid]
    assert kept(Selector("f_test", rule, grid), X, y, classes) == expected


@pytest.mark.parametrize("classes", [0, 3])
def test_the_f_test_skips_each_features_own_gaps(classes):
    X, y = planted()
    y, score = (np.digitize(y, [-1, 1]) * 1.0, sk.f_classif) if classes else (y, sk.f_regression)
    X[np.random.default_rng(1).random(X.shape) < np.linspace(0, 0.9, 12)] = np.nan
    X[y == 2, 0] = np.nan
    p_values = np.array([score(x[x == x, None].astype(float), y[x == x])[1][0] for x in X.T])
    rates = [rate for p in p_values if p > 1e-9 for rate in (p * 0.9999, p * 1.0001)]
    expected = [np.flatnonzero(p_values < rate).tolist() for rate in rates]
    assert kept(Selector("f_test", "fpr", rates), X, y, bool(classes)) == expected


def test_lasso_equals_scikit_learn_in_the_order_of_the_grid():
    X, y = planted()
    grid = (0.01, 0.2, 0.05)
    expected = [
        np.flatnonzero(Lasso(alpha).fit(scale(X.astype(float)), scale(y)).coef_).tolist() for alpha in grid
    ]
    assert kept(Selector("lasso", grid=grid), X, y) == expected


def test_mutual_information_sees_a_bend_and_a_rare_flag():
    X, noise = planted(3000)
    X[:, 5] = X[:, 5] < 1.9
    y = X[:, 1] ** 2 - 9 * X[:, 5] + 0.05 * noise
    assert kept(Selector("mutual_information", grid=[2]), X, y) == [[1, 5]]


@pytest.mark.parametrize("method", ["variance", "f_test", "mutual_information"])
def test_ties_go_to_the_earlier_column(method):
    X, y = planted()
    assert kept(Selector(method, grid=[1, 2, 99]), X[:, [0, 3, 3, 3]], y) == [[1], [1, 2], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    "selector",
    [
        Selector("f_test", "fwe", (1e-300,)),
        Selector("f_test", "share", (0.001,)),
        Selector("lasso", grid=(9,)),
        Selector("logistic", grid=(1e-6,)),
        Selector("adaboost", grid=(99,)),
    ],
)
def test_a_mask_is_never_empty(selector):
    X, y = planted()
    assert kept(selector, X, y) in ([[3]], [[7]])
    assert kept(selector, np.zeros_like(X), y) == [[0]]


def test_a_sample_depends_on_the_seed_alone(monkeypatch):
    monkeypatch.setitem(ROW_CAPS, "linear_svm", 200)
    X, y = planted()
    with ThreadPoolExecutor(3) as pool:
        found = list(
            pool.map(lambda seed: kept(Selector("linear_svm", grid=(0.03, 0.05)), X, y, seed=seed), [1, 1, 2])
        )
    assert found[0] == found[1] != found[2]


def test_bad_input():
    X, y = planted()
    with pytest.raises(InputError, match="one label per row"):
        kept(Selector(), X, y[1:])
    with pytest.raises(InputError, match="not all the same"):
        kept(Selector(), X, np.ones_like(y))
    with pytest.raises(InputError, match="at most 20 classes"):
        kept(Selector(), X, y, classes=True)
