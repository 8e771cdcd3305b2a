"""XGBoost takes the same calls on either device, so all but the device itself is tested anywhere."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from factorglass.errors import SettingsError
from factorglass.explain import shap_values
from factorglass.explain.gpu import booster_shap
from factorglass.explain.shapley import shap_array
from factorglass.explain.subject import subject_of
from factorglass.gpu import has_gpu

ON_A_GPU = pytest.param("cuda", marks=pytest.mark.skipif(not has_gpu(), reason="needs a GPU"))


@pytest.mark.parametrize("device", ["cpu", ON_A_GPU])
@pytest.mark.parametrize("classes", [0, 3])
def test_it_agrees_with_the_kernel_after_early_stopping_and_in_any_column_order(day, device, classes):
    X, y = pd.DataFrame(day[0], columns=list("abcde")), np.digitize(day[1], [0, 2]) if classes else day[1]
    kind = xgb.XGBClassifier if classes else xgb.XGBRegressor
    model = kind(n_estimators=60, max_depth=3, learning_rate=0.9, early_stopping_rounds=3, n_jobs=1)
    model.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    subject = subject_of(model, X[list("cadbe")])
    assert_allclose(booster_shap(model, subject, device), shap_array(subject), atol=1e-4)


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused(day, booster):
    with pytest.raises(SettingsError, match="no CUDA GPU"):
        shap_values(booster, day[0], device="cuda")


def test_cuda_is_refused_for_other_models(day):
    X = np.nan_to_num(day[0])
    with pytest.raises(SettingsError, match="only XGBoost"):
        shap_values(LinearRegression().fit(X, day[1]), X, device="cuda")
