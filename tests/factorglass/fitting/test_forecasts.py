import numpy as np
import polars as pl
import pytest

import factorglass
from factorglass.errors import StoreError
from factorglass.fitting.forecasts import forecast_history, forecast_shap, merged, published_shap
from factorglass.models.model import Blend, Model, SectorEffects
from factorglass.models.sample import Sample
from factorglass.trees.predictor import Predictor


@pytest.mark.parametrize("model", ["linear", "xgboost", "lightgbm-pruned"])
def test_a_forecast_of_many_fits_sums_to_its_scores(daily_store, model):
    study = factorglass.open(daily_store).published("daily")
    day = max(study.manifest.dates)
    assert len(study.manifest.dates[day].forecast) > 1
    sums = forecast_shap(study, day, model).select(pl.sum_horizontal(pl.col(pl.Float32))).to_series()
    scores = study.table("scores", [day]).filter(model=model).collect()["score"]
    np.testing.assert_allclose(sums, scores, atol=1e-5)


def test_a_refit_without_stored_values_is_explained_from_its_model(daily_study):
    day, model = daily_study.fit_dates[-1], "xgboost-pruned"
    rows = published_shap(daily_study, day, model, hindsight=True)
    fitted = daily_study.table("fitted", [day]).filter(model=model).collect()["value"]
    np.testing.assert_allclose(rows.select(pl.sum_horizontal(pl.col(pl.Float32)))[:, 0], fitted, atol=1e-5)


def test_history_equals_each_date_explained_alone(daily_study):
    days, factors = daily_study.forecast_dates[-4:], ["wp.size", "wp.lagretn", "sector"]
    codes = daily_study.explain(days[0]).codes[3:6]
    history = forecast_history(daily_study, days, "xgboost", codes, factors)
    whole = pl.concat(forecast_shap(daily_study, day, "xgboost") for day in days)
    whole = whole.filter(pl.col("code").is_in(codes))
    assert history.select("date", "code").equals(whole.select("date", "code"))
    np.testing.assert_allclose(history["contribution"], whole.select(factors).sum_horizontal(), atol=1e-6)


def test_merging_keeps_members_with_different_sectors_apart():
    rng = np.random.default_rng(0)
    sectors = np.column_stack([rng.integers(0, 3, 50), np.full((50, 2), -1)])
    sample = Sample(("a", "b"), rng.normal(size=(50, 2)).astype(np.float32), ("1:x", "1:y", "1:z"), sectors)
    sample.X[::7, 0] = np.nan

    def member(dummies, effects):
        width = 2 + len(dummies)
        predictor = Predictor(rng.normal(), rng.normal(size=width), rng.normal(size=width))
        return Model(predictor, dummies, SectorEffects(effects, rng.normal(size=len(effects)), rng.normal()))

    inner = Blend([member(("1:z",), ("1:x",)), member((), ("1:y", "1:x"))], [0.5, 0.5])
    blend = Blend([inner, member(("1:x", "1:z"), ())], [0.3, 0.7])
    one = merged(blend)
    assert isinstance(one, Model)
    np.testing.assert_allclose(one.margin(sample), blend.margin(sample), atol=1e-9)
    np.testing.assert_allclose(one.contributions(sample)[0], blend.contributions(sample)[0], atol=1e-9)


def test_an_unknown_model_is_refused(daily_study):
    with pytest.raises(StoreError, match="Nearest: xgboost"):
        forecast_shap(daily_study, daily_study.forecast_dates[-1], "xgbost")
