"""The daily study's promises, on a simulated market and a real Prefect server."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import factorglass
from factorglass.errors import RunError, SettingsError
from factorglass.evaluation.headline import headline
from factorglass.market.tables import known_by
from factorglass.simulation import simulate_exposures, simulate_market

LINEAR_ONLY = ("models.xgboost=null", "models.lightgbm=null")
QUICK = (*LINEAR_ONLY, "windows.average=2")
# Three standard errors of the mean RankIC that 400 stocks give by chance in 40 days.
NOISE_RANK_IC = 0.025


def table(store, name, study="daily"):
    return factorglass.open(store).table(study, name).collect()


def figures(store, study="daily"):
    return headline(factorglass.open(store).published(study)).rows_by_key("model", named=True, unique=True)


def test_every_date_is_published_and_the_newest_waits_for_its_label(daily_store, small_market_days):
    asked = small_market_days[-20:]
    for name in ("exposures", "features", "scores"):
        assert table(daily_store, name)["date"].unique(maintain_order=True).to_list() == asked
    for name in ("labels", "fitted", "shap", "importance", "errors", "factor_returns"):
        assert table(daily_store, name)["date"].unique(maintain_order=True).to_list() == asked[:-1]


def test_shap_rows_sum_to_the_fitted_value(daily_store):
    shap, keys = table(daily_store, "shap"), ["date", "code", "model"]
    total = shap.select(*keys, total=pl.sum_horizontal(pl.exclude(keys).cast(pl.Float64)))
    both = total.join(table(daily_store, "fitted"), keys)
    assert set(both["model"]) == {"linear", "xgboost", "lightgbm", "blend"}
    assert len(both) == 4 * len(table(daily_store, "exposures").filter(pl.col("date") < pl.col("date").max()))
    np.testing.assert_allclose(both["total"], both["value"], atol=1e-5)


def test_stocks_split_64_16_20_and_the_unlabelled_have_no_split(daily_store):
    fitted = table(daily_store, "fitted").filter(model="linear")
    fitted = fitted.join(table(daily_store, "labels"), ["date", "code"], "left")
    assert fitted["split"].is_null().equals(fitted["label"].is_null())
    shares = dict(fitted["split"].drop_nulls().value_counts(normalize=True).iter_rows())
    assert shares == pytest.approx({"train": 0.64, "valid": 0.16, "test": 0.2}, abs=0.005)


def test_the_errors_table_can_be_worked_out_from_the_others(daily_store):
    rows = table(daily_store, "fitted").join(table(daily_store, "labels"), ["date", "code"])
    mean = pl.col("label").filter(pl.col("split") == "train").mean().over("date", "model")
    tested = rows.with_columns(mean=mean).filter(split="test", model="xgboost")
    explained = (
        1 - ((tested["value"] - tested["label"]) ** 2).sum() / ((tested["mean"] - tested["label"]) ** 2).sum()
    )
    assert figures(daily_store)["xgboost"]["explained"] == pytest.approx(explained)


@pytest.fixture(scope="module")
def run_on(run_study, write_inputs, tmp_path_factory):
    def run(tables, recipe, *changes, until=None, store=None, **options):
        store = store or tmp_path_factory.mktemp("store")
        return store, run_study(store, recipe, *changes, data=write_inputs(tables, until), **options)

    return run


def last_days(market, count):
    return market.tables["bars"]["date"].unique().sort()[-count]


def test_planted_effects_are_found(run_on):
    market = simulate_market(stocks=900, days=200, seed=1, signal=3)
    store, _ = run_on(market.tables, "daily", "models.xgboost=null", start=last_days(market, 40))
    returns = (
        table(store, "factor_returns")
        .group_by("factor")
        .agg(t=pl.col("value").mean() / pl.col("value").std() * 39**0.5)
    )
    t_stats = dict(returns.iter_rows())
    # The ridge spreads the weakest effect, that of size, over the factors that go with size.
    assert t_stats["wp.lagretn"] < -3 and t_stats["wp.EP"] > 3 and t_stats["wp.size"] < -2
    bent = (
        table(store, "shap")
        .filter(model="lightgbm")
        .join(table(store, "features"), ["date", "code"], suffix=" value")
    )
    extreme = pl.col("wp.cash value").abs() > 1
    assert bent.filter(extreme)["wp.cash"].mean() > 0 > bent.filter(~extreme)["wp.cash"].mean()
    found = figures(store)
    assert found["lightgbm-pruned"]["explained"] > found["sectors"]["explained"] > 0.05
    assert found["lightgbm"]["rank_ic"] > NOISE_RANK_IC


def test_pure_noise_scores_nothing(run_on):
    market = simulate_market(stocks=400, days=150, seed=2, signal=0)
    store, _ = run_on(market.tables, "daily", "models.xgboost=null", start=last_days(market, 40))
    for model, found in figures(store).items():
        assert found["explained"] < 0.005, model
        assert abs(found["rank_ic"] or 0) < NOISE_RANK_IC, model


@pytest.mark.parametrize(
    "recipe, changes",
    [
        ("daily", ["windows.average=3"]),
        ("daily-plain", []),
        ("daily", [*QUICK, "label.horizon=3", "label.prices=close", "preprocessing.gaps=own"]),
        ("daily", [*QUICK, "pruning.method=pre", "pruning.count=5"]),
    ],
)
def test_no_look_ahead(run_on, small_market, small_market_days, recipe, changes):
    start, cut, end = small_market_days[-9], small_market_days[-7], small_market_days[-5]
    whole, _ = run_on(small_market.tables, recipe, *changes, start=start, end=end)
    early, _ = run_on(small_market.tables, recipe, *changes, start=start, until=cut)
    for name in ("exposures", "scores"):
        known = table(early, name, recipe)
        assert known["date"].max() == cut
        assert_frame_equal(known, table(whole, name, recipe).filter(pl.col("date") <= cut), check_exact=True)


def test_results_depend_on_neither_range_nor_workers_nor_row_order(
    run_on, daily_store, small_market, small_market_days
):
    shuffled = {
        name: rows.sample(fraction=1, shuffle=True, seed=0) for name, rows in small_market.tables.items()
    }
    day = small_market_days[-6]
    store, _ = run_on(shuffled, "daily", "execution.workers=1", start=day, end=day)
    for name in ("exposures", "labels", "fitted", "scores", "shap", "importance"):
        assert_frame_equal(table(store, name), table(daily_store, name).filter(date=day), check_exact=True)


def test_worker_processes_store_the_same_bytes_as_threads_and_name_a_failed_day(run_on):
    panel = simulate_exposures(stocks=60, months=70).tables["exposures"]
    changes = ("models.lightgbm=null", "windows.average=2")
    _, alone = run_on({"exposures": panel}, "daily", *changes, "execution.workers=1")
    bad = panel["date"].unique().sort()[30]
    thin = panel.filter((pl.col("date") != bad) | (pl.int_range(pl.len()).over("date") < 3))
    with pytest.raises(RunError, match=rf"{bad} \(fits\): 3 stocks have a label[^\n]*$"):
        run_on({"exposures": thin}, "daily", *changes, "execution.workers=2")
    _, shared = run_on({"exposures": panel}, "daily", *changes, "execution.workers=2")
    assert shared.computed["fits"] == 69
    assert (shared.version.tables, shared.version.models) == (alone.version.tables, alone.version.models)


def test_work_is_done_once(run_on, small_market, small_market_days):
    tables, start = small_market.tables, small_market_days[-8]
    store, first = run_on(tables, "daily", *QUICK, start=start, until=small_market_days[-2])
    _, again = run_on(tables, "daily", *QUICK, start=start, until=small_market_days[-2], store=store)
    assert again.computed == {}
    assert again.version.version == first.version.version
    _, next_day = run_on(tables, "daily", *QUICK, start=start, store=store)
    assert [next_day.computed[stage] for stage in ("exposures", "labels", "fits", "scores")] == [1, 1, 1, 1]


def test_a_correction_redoes_only_what_depends_on_it(run_on, small_market, small_market_days):
    tables, start, day = small_market.tables, small_market_days[-8], small_market_days[-4]
    store, _ = run_on(tables, "daily", *QUICK, start=start)
    before = table(store, "scores")
    bar = tables["bars"].filter(pl.col("date") == day, pl.col("open") != pl.col("close")).head(1)
    _, outcome = run_on({"bars": bar.with_columns(open="close")}, "daily", *QUICK, start=start, store=store)
    assert (outcome.computed["fits"], outcome.computed["scores"]) == (1, 2)
    changed = table(store, "scores").join(before, before.columns, "anti")
    assert changed["date"].min() == day
    assert_frame_equal(factorglass.open(store).table("daily", "scores", version=1).collect(), before)


def test_a_backfill_drops_no_dates_and_a_name_keeps_its_recipe(
    run_on, run_study, small_market, small_market_days
):
    days = small_market_days
    store, _ = run_on(small_market.tables, "daily", *QUICK, start=days[-3])
    run_study(store, "daily", *QUICK, start=days[-10], end=days[-9])
    assert table(store, "scores")["date"].unique(maintain_order=True).to_list() == [*days[-10:-8], *days[-3:]]
    with pytest.raises(SettingsError, match=r"`seed` was 0 and is 1.*--name.*--replace"):
        run_study(store, "daily", *QUICK, "seed=1", start=days[-2])
    run_study(store, "daily", *QUICK, "seed=1", start=days[-2], replace=True)
    assert table(store, "scores")["date"].n_unique() == 2


def test_a_failed_day_is_named_and_stops_no_other(run_study, write_inputs, tmp_path):
    panel = simulate_exposures(stocks=60, months=8).tables["exposures"]
    bad = panel["date"].unique().sort()[3]
    thin = panel.filter((pl.col("date") != bad) | (pl.int_range(pl.len()).over("date") < 3))
    with pytest.raises(RunError, match=rf"{bad} \(fits\): 3 stocks have a label"):
        run_study(tmp_path, "daily", *QUICK, data=write_inputs({"exposures": thin}))
    assert factorglass.open(tmp_path).names() == ["inputs"]
    mended = run_study(tmp_path, "daily", *QUICK, data=write_inputs({"exposures": panel}))
    assert mended.computed["fits"] == 1


def test_supplied_exposures_are_enough(run_on):
    panel = simulate_exposures(stocks=80, months=6).tables["exposures"]
    store, outcome = run_on({"exposures": panel}, "daily", "windows.average=1")
    known = (
        panel.filter(pl.col("date") < pl.col("date").max()).drop_nulls("forward_return").sort("date", "code")
    )
    assert table(store, "labels")["label"].to_list() == known["forward_return"].to_list()
    assert len(table(store, "exposures")) == len(panel)
    assert outcome.version.skipped["built-in factors"] == "bars"


def test_chains_are_the_same_whatever_the_range(run_on, small_market):
    chains = (
        "models={dart: {kind: xgboost, chain: dart, n_estimators: 4, max_chain_trees: 10, max_depth: 2}, "
        "walk: {kind: lightgbm, chain: walk, n_estimators: 10, gamma: 0.1, subsample: 0.7}}",
        "pruning.method=none",
    )
    day = date(2022, 1, 12)
    tables = {name: rows.collect() for name, rows in known_by(small_market.tables, date(2022, 1, 13)).items()}
    long, _ = run_on(tables, "daily-plain", *chains, start=date(2022, 1, 5), end=day)
    short, _ = run_on(tables, "daily-plain", *chains, start=day, end=day)
    for name in ("scores", "tuning", "shap"):
        assert_frame_equal(
            table(short, name, "daily-plain"), table(long, name, "daily-plain").filter(date=day)
        )
    splits = table(long, "importance", "daily-plain").filter(model="dart", method="splits")
    grown = splits.group_by("date", maintain_order=True).agg(pl.sum("value"))["value"]
    assert grown.min() <= 4 * 3 < grown.max() <= 10 * 3
    path = table(long, "tuning", "daily-plain").pivot("setting", index="date", values="value").drop("date")
    assert path.width == 7 and path.n_unique() > 1
    assert (np.diff(path.to_numpy(), axis=0) != 0).sum(axis=1).max() <= 2


def test_pruning_obeys_forced_factors_and_draws_its_curve(run_on, small_market, small_market_days):
    changes = (
        "pruning.keep=[wp.beta]",
        "pruning.drop=[wp.size]",
        "pruning.curve=[1, 2, 5]",
        "pruning.explain_refits=true",
    )
    store, _ = run_on(small_market.tables, "daily", *QUICK, *changes, start=small_market_days[-6])
    pruned = table(store, "pruned")
    assert len(pruned.filter(factor="wp.size")) == 5 and "wp.beta" not in pruned["factor"]
    refits = table(store, "shap").filter(model="linear-pruned")
    for day, factor in pruned.select("date", "factor").iter_rows():
        assert not refits.filter(date=day)[factor].cast(pl.Boolean).any()
    dropped = table(store, "pruning_curve").group_by("k").agg(pl.col("dropped").sum()).sort("k")["dropped"]
    assert dropped[0] > dropped[1] > dropped[2]
