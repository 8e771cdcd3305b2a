from datetime import date

import polars as pl
import pytest

import factorglass
from configs.load import load_recipe
from factorglass.errors import SettingsError
from factorglass.simulation import simulate_market
from tasks.study import resolve_study

SMALL = ("factors=[wp.size, wp.lagretn]", "models.lightgbm=null", "pruning={method: none}")
EVERY_MODEL = "{kind: csi300, model: '*', max_deviation: 0.02, capital: 1.0e+7}"
PORTFOLIOS = "portfolios=[" + EVERY_MODEL + ", {kind: top, top: 10, name: ten}]"


@pytest.fixture(scope="module")
def traded(run_study, write_inputs, small_market, small_market_days, tmp_path_factory):
    store = tmp_path_factory.mktemp("traded") / "store"
    run_study(
        store,
        "daily",
        *SMALL,
        PORTFOLIOS,
        data=write_inputs(small_market.tables),
        start=small_market_days[-6],
    )
    return factorglass.open(store).published("daily")


def test_every_model_is_traded_in_a_job_of_its_own(traded):
    names = traded.table("portfolio_returns").collect()["strategy"]
    assert set(names) == {"linear: csi300", "xgboost: csi300", "ten"}
    assert len(traded.manifest.tables["portfolio_returns"]) == 3


def test_limits_hold_and_the_books_reconcile(traded):
    weights = traded.table("portfolio_weights").filter(pl.col("strategy") != "ten").collect()
    assert (weights["weight"] - weights["benchmark"]).abs().max() <= 0.02 + 1e-8
    held = traded.table("portfolio_holdings").group_by("strategy", "date").agg(stocks=pl.sum("value"))
    days = traded.table("portfolio_returns").join(held, ["strategy", "date"]).collect()
    assert len(days) == 15
    assert (days["cash"] + days["stocks"]).to_list() == pytest.approx(days["value"].to_list())


def test_attribution_sums_to_the_expected_score(traded):
    parts = (
        traded.table("portfolio_attribution").filter(strategy="ten").group_by("date").agg(pl.sum("portfolio"))
    )
    both = parts.join(traded.table("portfolio_rebalances").filter(strategy="ten"), "date").collect()
    assert len(both) == 6
    assert both["portfolio"].to_list() == pytest.approx(both["expected_score"].to_list(), abs=1e-5)


def test_a_portfolio_without_its_inputs_is_listed_as_skipped(small_market):
    inputs = {name: rows for name, rows in small_market.tables.items() if name != "index_weights"}
    study = resolve_study(load_recipe("daily", [PORTFOLIOS]), inputs)
    assert [portfolio.name for portfolio in study.portfolios] == ["ten"]
    assert study.skipped["csi300 portfolios"] == "index_weights"


def test_an_absent_index_is_refused_before_any_work(command, write_inputs, small_market, tmp_path):
    change = "portfolios=[{kind: index, index: 000852.SH}]"
    done = command(
        "run",
        "daily",
        "--data",
        write_inputs(small_market.tables),
        "--store",
        tmp_path / "s",
        "--set",
        change,
    )
    assert done.returncode == 2
    assert "000852.SH" in done.stderr
    assert "exposures" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("portfolios", "message"),
    [
        ("[{model: liner}]", "names no model.*linear"),
        ("[{}, {}]", "Two portfolios"),
        ("[{with_base: true}]", "alpha"),
    ],
)
def test_mistakes_are_named(portfolios, message):
    with pytest.raises(SettingsError, match=message):
        load_recipe("daily", [f"portfolios={portfolios}"])


def test_the_selection_study_enhances_the_index_behind_each_selector(run_study, write_inputs, tmp_path):
    market = simulate_market(stocks=240, days=200, start=date(2021, 6, 1), signal=3)
    short = ("windows.min_months=6", "windows.fold_months=2", "factors=[ht.EP, ht.return_1m, ht.turn_1m]")
    one_learner = ("models.xgboost-6m=null", "models.xgboost-72m=null")
    data = write_inputs(market.tables)
    run_study(tmp_path / "store", "selection", *short, *one_learner, data=data, start=date(2022, 1, 1))
    study = factorglass.open(tmp_path / "store").published("selection")
    rebalances = study.table("portfolio_rebalances").collect()
    assert rebalances.group_by("strategy").len()["len"].to_list() == [2] * 13
    assert set(rebalances["outcome"]) == {"optimal"}
    assert rebalances["deviation"].to_list() == pytest.approx([0.02] * 26)
    assert study.table("portfolio_active_exposures").collect()["active"].abs().max() < 1e-6
    last = study.table("portfolio_returns").filter(pl.col("date") == pl.col("date").max()).collect()
    assert (last["holdings"] / last["value"]).min() > 0.8
