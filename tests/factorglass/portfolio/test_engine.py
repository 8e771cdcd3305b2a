from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError, SettingsError
from factorglass.market.tables import known_by
from factorglass.portfolio import Strategy, backtest, backtest_by_year, summary
from factorglass.portfolio.results import SCHEMAS

KINDS = ["long-short", "long", "long-concentrated", "csi300", "top"]
SNAPSHOT = date(2021, 3, 3)


def strategy(kind, **settings):
    return Strategy(kind, **{"top": 10, "max_squared_weight": 0.05, "capital": 1e8} | settings)


def assert_reconciled(tables, capital):
    """Rebuild each day's cash from the fills, and its value from the holdings."""
    paid = (
        pl.when(side="buy").then(-pl.col("value")).otherwise("value")
        - pl.col("commission")
        - pl.col("stamp_duty")
    )
    days = (
        tables["returns"]
        .join(tables["fills"].group_by("date").agg(flow=paid.sum()), on="date", how="left")
        .join(tables["holdings"].group_by("date").agg(held=pl.col("value").sum()), on="date", how="left")
        .fill_null(0)
        .sort("date")
    )
    cash = capital + (days["flow"] + days["cash_in_lieu"]).cum_sum()
    np.testing.assert_allclose(days["cash"], cash, atol=0.01)
    np.testing.assert_allclose(days["value"], cash + days["held"], atol=0.01, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_every_strategy_keeps_its_limits_and_its_books(small_market, kind):
    tables = backtest(*small_market, strategy(kind)).tables
    assert {name: dict(table.schema) for name, table in tables.items()} == SCHEMAS
    assert_reconciled(tables, 1e8)
    totals = tables["weights"].group_by("date").agg(pl.col("weight").sum())["weight"]
    np.testing.assert_allclose(totals, kind != "long-short", atol=1e-6)
    if kind != "long-short":
        assert tables["holdings"]["shares"].min() > 0 and tables["returns"]["cash"].min() >= 0
    if kind != "top":
        assert set(tables["rebalances"]["outcome"]) == {"optimal"}
        assert tables["active_exposures"]["active"].abs().max() < 1e-6
        squares = tables["rebalances"]["squared_active_weight" if kind == "csi300" else "squared_weight"]
        np.testing.assert_allclose(squares, 0.1 if kind == "long-concentrated" else 0.05, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_later_rows_and_row_order_change_nothing(small_market, kind):
    scores, inputs = small_market
    cut = date(2021, 3, 19)
    moved = pl.DataFrame({"code": ["600001.SH"], "start": [date(2021, 3, 22)], "level1": ["a new sector"]})
    inputs = inputs | {
        "stocks": pl.DataFrame({"code": ["600005.SH"], "delist_date": [date(2021, 3, 23)]}),
        "industry": pl.concat([inputs["industry"], moved], how="diagonal"),
    }
    settings = strategy(kind, average_days=3, rebalance_days=2)
    whole = backtest(scores, inputs, settings).tables
    known = {name: rows.collect().reverse() for name, rows in known_by(inputs, cut).items()}
    early = backtest(scores.filter(pl.col("date") <= cut).reverse(), known, settings).tables
    for name, table in early.items():
        assert_frame_equal(table, whole[name].filter(pl.col("date") <= cut), check_exact=True)


def test_orders_do_not_depend_on_the_prices_of_their_day(small_market):
    scores, inputs = small_market
    today = pl.col("date") == date(2021, 3, 10)
    shaken = inputs["bars"].with_columns(pl.col("close", "amount") * pl.when(today).then(1.05).otherwise(1))
    first, second = (
        backtest(scores, inputs | {"bars": bars}, strategy("long")).tables["orders"].filter(today)
        for bars in (inputs["bars"], shaken)
    )
    assert first.height and first.drop("filled", "obstacle").equals(second.drop("filled", "obstacle"))


def test_a_score_that_knows_the_next_return_earns_it_and_one_that_knows_todays_does_not(small_market):
    _, inputs = small_market
    change = pl.col("close").pct_change().over("code")
    earned = [
        summary(backtest(scores, inputs, strategy("long-short")).tables["returns"])["sharpe"]
        for lead in (0, 2)
        for scores in [inputs["bars"].select("date", "code", score=change.shift(-lead).over("code"))]
    ]
    assert earned[0] < 5 < 20 < earned[1]


def test_long_holds_only_scores_above_the_mean_so_ranks_work(small_market):
    scores, inputs = small_market
    ranks = scores.with_columns(pl.col("score").rank().over("date"))
    bought = backtest(ranks, inputs, strategy("long")).tables["weights"].filter(pl.col("weight") > 0)
    assert bought["score"].min() > 37


def test_the_turnover_cap_holds_from_the_second_rebalance(small_market):
    rebalances = backtest(*small_market, strategy("csi300", max_turnover=0.15)).tables["rebalances"]
    assert rebalances["max_turnover"][0] is None
    kept = rebalances[1:].filter(outcome="optimal")
    assert kept.height > 20 and kept["turnover"].max() == pytest.approx(0.15, abs=1e-6)


def test_a_cap_that_cannot_hold_is_recorded(small_market):
    rebalances = backtest(*small_market, Strategy("long", capital=1e8)).tables["rebalances"]
    assert set(rebalances["outcome"]) == {"relaxed"}
    assert rebalances["relaxed"].str.contains("max_squared_weight").all()
    assert (rebalances["squared_weight"] <= rebalances["max_squared_weight"] + 1e-7).all()


def test_scores_are_averaged_and_rebalances_spaced(small_market):
    scores, inputs = small_market
    tables = backtest(scores, inputs, strategy("top", average_days=3, rebalance_days=5)).tables
    assert tables["rebalances"]["date"].dt.weekday().to_list() == [3] * 6
    row = tables["weights"].filter(date=date(2021, 3, 10)).drop_nulls().row(0, named=True)
    window = scores.filter(pl.col("date").is_between(date(2021, 3, 8), row["date"]), code=row["code"])
    assert row["score"] == pytest.approx(window["score"].mean())


def test_a_sunday_score_trades_on_monday_and_is_held_for_one_period(small_market):
    scores, inputs = small_market
    sundays = scores.filter(pl.col("date").is_in([date(2021, 3, 5), date(2021, 3, 12)]))
    tables = backtest(sundays.with_columns(pl.col("date").dt.offset_by("2d")), inputs, strategy("top")).tables
    assert tables["rebalances"]["date"].to_list() == [date(2021, 3, 7), date(2021, 3, 14)]
    assert tables["returns"]["date"].gather([0, -1]).to_list() == [date(2021, 3, 8), date(2021, 3, 19)]


def test_a_score_on_the_last_bar_gives_weights_and_empty_typed_tables(small_market):
    scores, inputs = small_market
    tables = backtest(scores.filter(date=scores["date"].max()), inputs, strategy("long")).tables
    assert tables["weights"].height and tables["returns"].is_empty()
    assert {name: dict(table.schema) for name, table in tables.items()} == SCHEMAS
    assert set(summary(tables["returns"]).values()) == {None}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stocks", [1, 3, 80])
def test_equal_scores_on_few_stocks_still_give_weights(small_market, kind, stocks):
    scores, inputs = small_market
    flat = scores.filter(pl.col("code") < f"{600000 + stocks}", pl.col("date") < date(2021, 3, 9))
    tables = backtest(flat.with_columns(score=0.1), inputs, Strategy(kind, capital=1e8)).tables
    assert "failed" not in tables["rebalances"]["outcome"]
    assert_reconciled(tables, 1e8)


def test_a_supplied_style_is_matched_as_last_known(small_market):
    scores, inputs = small_market
    styles = scores.filter(date=SNAPSHOT).rename({"score": "value"})
    first = backtest(scores, inputs, strategy("long-short", styles=("value",)), styles=styles).tables
    # On its own date the style is the score, so nothing is left to earn; a day later it is still matched.
    assert first["rebalances"]["expected_score"][0] == pytest.approx(0, abs=1e-6)
    assert first["weights"]["weight"].abs().max() > 0.01
    assert first["active_exposures"].filter(name="value")["active"].abs().max() < 1e-6
    with pytest.raises(SettingsError, match="Nearest: value"):
        backtest(scores, inputs, strategy("long", styles=("valeu",)), styles=styles)


def test_a_users_factor_called_size_does_not_replace_market_value(small_market):
    scores, inputs = small_market
    beside = inputs | {"exposures": scores.rename({"score": "size"})}
    weights = (
        backtest(scores, given, strategy("long-short")).tables["weights"] for given in (inputs, beside)
    )
    assert_frame_equal(*weights)


def test_absent_sectors_and_size_are_noted(small_market):
    scores, inputs = small_market
    notes = backtest(scores, {"bars": inputs["bars"].select("date", "code", "close")}, strategy("long")).notes
    assert [note.split()[0] for note in notes] == ["Sectors", "Size"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scores: pl.concat([scores, scores.head(1)]), "more than one `score` on 2021-03-03"),
        (lambda scores: scores.drop("score"), "no `score` column"),
        (lambda scores: scores.with_columns(score=float("nan")), "no scores"),
        (lambda scores: scores.with_columns(pl.col("code") + "x"), "No score matches a bar"),
        (lambda scores: scores.with_columns(pl.col("date").dt.offset_by("-9y")), "No score matches a bar"),
        (lambda scores: scores.with_columns(pl.col("date").dt.offset_by("9y")), "No score matches a bar"),
    ],
)
def test_bad_scores_are_refused(small_market, spoil, message):
    scores, inputs = small_market
    with pytest.raises(InputError, match=message):
        backtest(spoil(scores), inputs, strategy("long"))


def test_csi300_on_real_data_keeps_its_limits_and_tracks_the_index(real_data):
    folder = real_data / "ashare"
    inputs = {
        name: pl.scan_parquet(folder / f"{name}.parquet") for name in ("industry", "index", "index_weights")
    }
    inputs["bars"] = pl.scan_parquet([folder / "bars" / f"{year}.parquet" for year in (2016, 2017)])
    spring = inputs["bars"].filter(pl.col("date").is_between(date(2017, 2, 1), date(2017, 6, 30)))
    scores = spring.select("date", "code", score=pl.col("pre_close") / pl.col("close")).collect()
    tables = backtest(scores, inputs, Strategy("csi300", max_deviation=0.01, rebalance_days=5)).tables
    assert set(tables["rebalances"]["outcome"]) == {"optimal"}
    assert tables["active_exposures"]["active"].abs().max() < 1e-6
    assert tables["rebalances"]["deviation"].max() < 0.01 + 1e-9
    assert_reconciled(tables, 1e10)
    tracker = backtest(scores, inputs, Strategy("csi300", max_deviation=0, rebalance_days=20))
    assert summary(tracker.tables["returns"])["tracking_error"] < 0.04


@pytest.mark.parametrize("kind", ["csi300", "long-short"])
def test_the_turn_of_a_year_changes_nothing(small_market, kind):
    """Nine months later the same days straddle New Year, so the account is handed to a new market."""

    def moved(rows, days):
        return rows.lazy().with_columns(pl.col(pl.Date) + timedelta(days=days)).collect()

    (scores, inputs), days = small_market, 7 * 42
    settings = strategy(kind, rebalance_days=3, average_days=4, max_volume_share=0.001)
    later = {name: moved(rows, days) for name, rows in inputs.items()}
    years = list(backtest_by_year(moved(scores, days).lazy(), later, settings))
    assert len(years) == 2
    for name, whole in backtest(scores, inputs, settings).tables.items():
        assert_frame_equal(pl.concat(year.tables[name] for year in years), moved(whole, days))
