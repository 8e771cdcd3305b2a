import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from factorglass import explain
from factorglass.errors import InputError, SettingsError

NAMES = ["book value", "市值", "c", "d", "e"]
BOOSTERS = [
    xgb.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True),
    lgb.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1),
]


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


@pytest.mark.parametrize("model", [*BOOSTERS, Ridge()])
def test_columns_are_matched_by_name_and_results_follow_the_table(day, model):
    frame = pd.DataFrame(day[0], columns=NAMES)
    frame = frame.fillna(0) if isinstance(model, Ridge) else frame
    expected = explain.shap_values(model.fit(frame, day[1]), frame.to_numpy()).values
    order = [2, 0, 1, 4, 3]
    moved = frame.iloc[:, order]
    for table in (moved, moved.astype("Float64"), pl.from_pandas(moved)):
        values = explain.shap_values(model, table, background=frame)
        assert list(values.feature_names) == list(moved.columns)
        assert_allclose(values.values, expected[:, order], atol=1e-12)
    with pytest.raises(InputError, match="lacks the model's d"):
        explain.shap_values(model, frame.drop(columns="d"))
    with pytest.raises(InputError, match="wasn't fitted on: code"):
        explain.shap_values(model, frame.assign(code=1))


@pytest.mark.parametrize("model", BOOSTERS)
def test_categories_are_coded_as_in_training(day, model):
    sector = np.random.default_rng(0).choice(["bank", "coal", "steel"], 600)
    frame = pd.DataFrame({"a": day[0][:, 0], "sector": pd.Categorical(sector)})
    model.fit(frame, day[1] + 5 * (sector == "coal"))
    recoded = frame.assign(sector=pd.Categorical(sector, ["steel", "bank", "coal"]))[["sector", "a"]]
    for table in (recoded, pl.from_pandas(recoded)):
        assert_allclose(totals(explain.shap_values(model, table)), model.predict(frame), atol=1e-5)
    assert explain.default_grid(model, recoded, "sector").tolist() == ["bank", "coal", "steel"]
    assert explain.partial_dependence(model, recoded, "sector").mean(axis=0).argmax() == 1


def test_xgboosts_own_missing_value(day):
    X = np.nan_to_num(day[0], nan=-999)
    model = xgb.XGBRegressor(n_estimators=5, missing=-999, n_jobs=1).fit(X, day[1])
    assert_allclose(totals(explain.shap_values(model, X)), model.predict(X), atol=1e-5)


def test_bad_input_names_its_cause(day, booster):
    X = day[0]
    for bad, cause in [
        (X[:, :4], "5 features"),
        (X[0], "5 features"),
        (sparse.csr_matrix(X), "dense"),
        (pd.DataFrame(X).assign(name="a").iloc[:, 1:], "column name"),
    ]:
        with pytest.raises(InputError, match=cause):
            explain.shap_values(booster, bad)
    with pytest.raises(SettingsError, match="Nearest: x"):
        explain.partial_dependence(booster, X, "x9")
    with pytest.raises(SettingsError, match="n_jobs"):
        explain.shap_values(booster, X, n_jobs=0)


def test_a_lazy_table_is_explained_like_its_rows():
    X = pl.DataFrame({"a": [1.0, 2, 4], "b": [0.0, 1, 0]})
    model = Ridge().fit(X, [1, 2, 3])
    assert_allclose(explain.shap_values(model, X.lazy()).values, explain.shap_values(model, X).values)
