"""The three rolling recipes' promises, on simulated inputs and a real Prefect server."""

from datetime import date
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import logit

import factorglass
from factorglass.errors import SettingsError
from factorglass.evaluation.headline import headline
from factorglass.fitting.forecasts import published_model
from factorglass.models.model import predict
from factorglass.simulation import simulate_exposures, simulate_market

KEYS = ["date", "code", "model"]
# Both kinds of input run from June 2021 to February 2022, and the first model comes in January.
START, CUT, LAST = date(2022, 1, 1), date(2022, 1, 31), date(2022, 2, 28)
SHORT = ("windows.min_months=6", "windows.fold_months=2", "evaluation.factors=[]")
FEW = "factors=[ht.EP, ht.ln_capital, ht.return_1m, ht.turn_1m, ht.MACD, supplied]"
SMALL = {
    "monthly-xgboost": ("models.xgboost.n_estimators=10", "models.xgboost.grid.subsample=[0.8]"),
    "rolling": ("models.lightgbm.n_estimators=20", "models.lightgbm.min_child_samples=20"),
    "selection": ("models.xgboost-6m=null", "models.xgboost-72m.n_estimators=5", "portfolios=[]"),
}


@pytest.fixture(scope="module")
def sources():
    return {
        "bars": simulate_market(stocks=80, days=200, start=date(2021, 6, 1)).tables,
        "exposures": simulate_exposures(
            stocks=200, months=9, factors=6, start=date(2021, 6, 1), signal=3
        ).tables,
    }


@pytest.fixture(scope="module")
def publish(run_study, write_inputs, tmp_path_factory):
    def run(recipe, tables, *changes, until=None, **options):
        store, options = tmp_path_factory.mktemp("rolling") / "store", {"start": START} | options
        data = write_inputs(tables, until)
        run_study(store, recipe, *SHORT, FEW, *SMALL[recipe], *changes, data=data, **options)
        return factorglass.open(store).published(recipe)

    return run


@pytest.fixture(scope="module")
def whole(publish, sources):
    return cache(lambda recipe, source="exposures": publish(recipe, sources[source], end=LAST))


def table(study, name, dates=None):
    return study.table(name, dates).collect()


@pytest.mark.parametrize("source", ["bars", "exposures"])
@pytest.mark.parametrize("recipe", SMALL)
def test_cutting_the_inputs_changes_no_earlier_exposure_or_score(whole, publish, sources, recipe, source):
    tables = sources[source]
    if source == "exposures":
        known = pl.when(pl.col("date") < CUT).then("forward_return")
        tables = {source: tables[source].with_columns(known)}
    cut = publish(recipe, tables, until=CUT)
    for name in ("exposures", "scores"):
        earlier = table(whole(recipe, source), name).filter(pl.col("date") <= CUT)
        assert len(earlier)
        assert_frame_equal(table(cut, name), earlier, check_exact=True)


@pytest.mark.parametrize("recipe", SMALL)
def test_planted_effects_are_found_and_the_date_without_a_label_is_scored(whole, recipe):
    study = whole(recipe)
    assert (table(study, "labels")["date"].max(), table(study, "scores")["date"].max()) == (CUT, LAST)
    assert headline(study)["rank_ic"].median() > 0.15


@pytest.mark.parametrize("recipe", SMALL)
def test_saved_models_give_the_published_scores(whole, recipe):
    study = whole(recipe)
    for (name,), scores in table(study, "scores", [LAST]).group_by("model"):
        model, _, sample = published_model(study, LAST, name)
        np.testing.assert_allclose(predict(model, sample), scores["score"], rtol=0, atol=1e-12)


@pytest.mark.parametrize(("recipe", "link"), [("monthly-xgboost", logit), ("rolling", np.asarray)])
def test_shap_rows_sum_to_the_score_or_its_log_odds(whole, recipe, link):
    shap, scores = table(whole(recipe), "shap"), table(whole(recipe), "scores")
    assert_frame_equal(shap.select(KEYS), scores.select(KEYS))
    np.testing.assert_allclose(shap.drop(KEYS).sum_horizontal(), link(scores["score"].to_numpy()), atol=1e-5)


def test_a_blends_shap_is_the_weighted_sum_of_its_members(whole):
    study = whole("rolling")
    shap = {name: rows.drop(KEYS).to_numpy() for (name,), rows in table(study, "shap").group_by("model")}
    members = sum(weight * shap[name] for name, weight in study.manifest.recipe["blend"].items())
    np.testing.assert_allclose(shap["blend"], members, atol=1e-6)


def test_scores_depend_on_neither_the_date_range_nor_the_order_of_rows(whole, publish, sources):
    shuffled = sources["exposures"]["exposures"].sample(fraction=1, shuffle=True, seed=0)
    alone = publish("rolling", {"exposures": shuffled}, start=LAST)
    assert_frame_equal(table(alone, "scores"), table(whole("rolling"), "scores", [LAST]), check_exact=True)


def test_selectors_choose_by_validation_and_keep_a_planted_factor(whole):
    study = whole("selection")
    tried, dropped = table(study, "selection"), table(study, "pruned")
    best = tried.filter("chosen")
    assert_frame_equal(
        best.select("date", "model", "merit"),
        tried.group_by("date", "model").agg(pl.col("merit").max()),
        check_row_order=False,
    )
    assert best["model"].n_unique() == 2 * (1 + len(study.manifest.recipe["selectors"]))
    by_lasso = set(dropped.filter(model="logistic-6m-lasso")["factor"])
    assert "simulated_01" not in by_lasso
    assert "simulated_06" in set(dropped["factor"])


def test_supplied_factors_join_bars_which_give_the_labels_and_the_portfolios(publish, sources):
    market = sources["bars"]
    ends = market["bars"].select(pl.col("date").dt.month_end(), "code").unique().sort("date", "code")
    own = ends.filter(pl.col("date") <= LAST).with_columns(own=pl.int_range(pl.len()).sin())
    study = publish("rolling", market | {"exposures": own}, "portfolios=[{kind: top, top: 10, model: '*'}]")
    assert_frame_equal(
        table(study, "exposures").select(own.columns),
        own.join(table(study, "features"), ["date", "code"], "semi"),
    )
    assert table(study, "exposures")["ht.return_1m"].is_not_null().mean() > 0.9
    assert table(study, "labels")["label_end"].unique().to_list() == [LAST]
    assert table(study, "portfolio_returns")["strategy"].n_unique() == 3


def test_the_days_between_two_years_dates_are_checked(publish, sources):
    tables, day = sources["bars"], pl.col("date")
    first = tables["bars"].filter(day >= START)["date"].min()
    thin = tables["bars"].filter((day != first) | (pl.int_range(pl.len()).over("date") < 20))
    earlier = ("windows.min_months=5", "windows.retrain_months=[12]", "portfolios=[]")
    study = publish("monthly-xgboost", tables | {"bars": thin}, *earlier, start=date(2021, 12, 1), end=LAST)
    assert table(study, "checks").filter(check="calendar")["date"].to_list() == [first]


def test_too_little_history_says_how_much_is_needed(publish, sources):
    with pytest.raises(SettingsError, match=r"needs 72 months.*7 months earlier"):
        publish("monthly-xgboost", sources["exposures"], "windows.min_months=null")
