import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from factorglass.preprocessing.clean import clean
from factorglass.preprocessing.neutralise import residuals
from factorglass.preprocessing.settings import Preprocessing

NAMES = ["a", "b", "wp.size"]
_chance = np.random.default_rng(0)
RAW = pd.DataFrame(_chance.standard_t(2, (200, 3)), columns=NAMES).mask(_chance.random((200, 3)) < 0.1)
SECTORS = _chance.integers(-1, 4, 200)
SIZE = _chance.normal(22, 1, 200)
MAD = (RAW - RAW.median()).abs().median()


def cleaned(values=RAW, **steps):
    settings = Preprocessing(**{"outliers": "keep", "scale": "keep", **steps})
    return clean(np.asarray(values, float), NAMES, SECTORS, SIZE, settings)


@pytest.mark.parametrize(
    "steps, expected",
    [
        ({"outliers": "quantile"}, RAW.clip(RAW.quantile(0.025), RAW.quantile(0.975), axis=1)),
        ({"outliers": "mad"}, RAW.clip(RAW.median() - 5 * MAD, RAW.median() + 5 * MAD, axis=1)),
        ({"outliers": "sigma"}, RAW.clip(RAW.mean() - 3 * RAW.std(), RAW.mean() + 3 * RAW.std(), axis=1)),
        (
            {"outliers": "sigma", "drop_outliers": True},
            RAW[~((RAW - RAW.mean()).abs() > 3 * RAW.std()).any(axis=1)],
        ),
        ({"gaps": "mean"}, RAW.fillna(RAW.mean())),
        ({"gaps": "median"}, RAW.fillna(RAW.median())),
        (
            {"gaps": "industry"},
            RAW.fillna(RAW.groupby(SECTORS).transform("mean")[SECTORS >= 0]).fillna(RAW.mean()),
        ),
        ({"gaps": "drop"}, RAW.dropna()),
        ({"scale": "zscore"}, (RAW - RAW.mean()) / RAW.std()),
        ({"scale": "minmax"}, (RAW - RAW.min()) / (RAW.max() - RAW.min())),
        ({"scale": "rank"}, (RAW.rank() - 0.5) / RAW.count()),
        ({"scale": "normal"}, ((RAW.rank() - 0.5) / RAW.count()).apply(norm.ppf)),
    ],
)
def test_each_step_equals_pandas(steps, expected):
    values, kept = cleaned(**steps)
    np.testing.assert_allclose(values, expected, atol=1e-12)
    assert np.flatnonzero(kept).tolist() == expected.index.tolist()


def regressed(y, *controls):
    X = np.column_stack([pd.get_dummies(SECTORS).to_numpy(float), *controls])
    return sm.OLS(y, X, missing="drop").fit().resid.reindex(y.index)


def test_neutralising_equals_a_regression_and_spares_size_its_own_control():
    values, _ = cleaned(neutralise=("industry", "size"))
    expected = [regressed(RAW["a"], SIZE), regressed(RAW["b"], SIZE), regressed(RAW["wp.size"])]
    np.testing.assert_allclose(values.T, expected, atol=1e-10)


def test_a_named_factor_can_be_a_control():
    values, _ = cleaned(gaps="mean", neutralise=("b",))
    assert np.corrcoef(values.T)[0, 1] == pytest.approx(0, abs=1e-12)
    assert values[:, 1].std() == pytest.approx(RAW["b"].fillna(RAW["b"].mean()).std(ddof=0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("outliers", ["mad", "quantile"])
def test_a_mostly_constant_factor_survives_beside_a_constant_and_an_empty_one(outliers):
    rare = np.r_[np.zeros(198), 1, 2]
    values, kept = cleaned(
        np.c_[rare, np.full(200, 0.1), np.full(200, np.nan)], outliers=outliers, gaps="drop", scale="zscore"
    )
    assert kept.all() and len(np.unique(values[:, 0])) == 3
    assert not values[:, 1].any() and np.isnan(values[:, 2]).all()


def test_what_the_controls_explain_wholly_leaves_exactly_nothing():
    assert not residuals((0.3 * SIZE + SECTORS)[:, None], SECTORS, SIZE[:, None]).any()
