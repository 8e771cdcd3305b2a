from datetime import date, timedelta
from math import nan
from statistics import mean, stdev

import numpy as np
import polars as pl
import pytest

from factorglass.factors.analyst import ANALYST_FACTORS, COUNT_FACTORS
from factorglass.factors.compute import compute_factors
from factorglass.market.market import Market
from factorglass.market.tables import known_by
from factorglass.simulation import simulate_market

RATINGS = {"买入": 5, "增持": 4, "推荐": 4, "中性": 3, "减持": 2, "卖出": 1}
TITLES = {"业绩超预期": 1, "业绩符合预期": 0, "净利润低于预期": -1}
NEW_YEAR = date(2021, 1, 4)


def compute(tables, rows=None, start=None):
    market = Market(tables, start)
    factors = [factor for factor in ANALYST_FACTORS if market.has(*factor.inputs)]
    return compute_factors(factors, market, np.arange(len(market.dates)) if rows is None else rows)


def ago(day, days):
    return day - timedelta(days)


def average(values):
    return mean(values) if values else nan


def change(new, old):
    return (new - old) / abs(old) if old else nan


class Reference:
    """One stock's factors straight from their definitions, a report at a time."""

    def __init__(self, tables, code):
        self.bars = tables["bars"].filter(code=code).to_dicts()
        self.statements = tables["statements"].filter(code=code).sort("announce_date").to_dicts()
        self.reports = tables["reports"].filter(code=code).sort("date").to_dicts()
        for report in self.reports:
            target = report["target_price"]
            report["target"] = target and target * self.bar(report["date"])["adj_factor"]
            report["score"] = RATINGS.get(report["rating"])
            report["verdict"] = TITLES.get(report["title"].split("：")[1].split("，")[0])

    def bar(self, day):
        return [bar for bar in self.bars if bar["date"] <= day][-1]

    def given(self, field, day, days, year=None):
        rows = [r for r in self.reports if ago(day, days) < r["date"] <= day and r[field] is not None]
        return list({(r["date"], r["broker"]): r for r in rows if year in (None, r["fiscal_year"])}.values())

    def latest(self, field, day, days, year=None):
        return list({r["broker"]: r for r in self.given(field, day, days, year)}.values())

    def consensus(self, field, day, year=None, days=90):
        return average([r[field] for r in self.latest(field, day, days, year)])

    def move(self, report, field, year=None):
        older = [
            r
            for r in self.latest(field, ago(report["date"], 1), 180, year)
            if r["broker"] == report["broker"]
        ]
        step = change(report[field], older[0][field]) if older else 0
        return int(step > 0.01) - int(step < -0.01)

    def moves(self, field, day, days, year=None):
        return [self.move(report, field, year) for report in self.given(field, day, days, year)]

    def on_statements(self, t):
        known = [s for s in self.statements if s["announce_date"] <= t]
        periods = {(s["period_end"].year, s["period_end"].month // 3): s for s in known}
        year, quarter = max(periods)
        last, prior = periods[year, quarter], periods[sorted(periods)[-2]]
        fy1 = max(y for y, q in periods if q == 4) + 1
        notice = min(s["announce_date"] for s in known if s["period_end"] == last["period_end"])
        profit, annual, eve = "forecast_net_profit", periods[fy1 - 1, 4], ago(notice, 1)
        so_far = prior["net_profit"] if quarter > 1 else 0
        expected = (self.consensus(profit, eve, year) - so_far) / (5 - quarter) / prior["equity"]
        until = min(t, notice + timedelta(30))
        after = self.consensus(profit, until, fy1, (until - eve).days)
        return fy1, {
            "an.consnp_g": change(self.consensus(profit, t, fy1), annual["net_profit"]),
            "an.consrev_g": change(self.consensus("forecast_revenue", t, fy1), annual["revenue"]),
            "an.consroe": self.consensus(profit, t, fy1) / last["equity"],
            "an.consroeonntc_ew_0": expected,
            "an.roe_surprise": (last["net_profit"] - so_far) / prior["equity"] - expected,
            "an.consroeoverntc_ew_0": (after - self.consensus(profit, eve, fy1)) / last["equity"],
        }

    def factors(self, t):
        (fy1, values), profit, bar = self.on_statements(t), "forecast_net_profit", self.bar(t)
        forecasts = [r[profit] for r in self.latest(profit, t, 90, fy1)]
        verdicts = [r["verdict"] for r in self.given("verdict", t, 90)]

        def since(field, days, year=None):
            return change(self.consensus(field, t, year), self.consensus(field, ago(t, days), year))

        for prefix in ("an", "ht"):
            values[f"{prefix}.rating_average"] = self.consensus("score", t, days=180)
            values[f"{prefix}.rating_change"] = average(
                [self.move(r, "score") for r in self.latest("score", t, 180)]
            )
        return values | {
            "an.consnp_chg_30": since(profit, 30, fy1),
            "an.consnp_chg_90": since(profit, 90, fy1),
            "an.consrev_chg_90": since("forecast_revenue", 90, fy1),
            "an.consnp_disp_90": stdev(forecasts) / abs(mean(forecasts)) if len(forecasts) > 2 else nan,
            "an.conscounting_upadj_60": self.moves(profit, t, 60, fy1).count(1),
            "an.conscounting_upadj_90": self.moves(profit, t, 90, fy1).count(1),
            "an.conscounting_downadj_60": self.moves(profit, t, 60, fy1).count(-1),
            "an.coverage_90": len(self.latest("broker", t, 90)),
            "an.ratecounting_add_60": sum(r["score"] >= 4 for r in self.given("score", t, 60)),
            "an.ratecounting_upadj_90": self.moves("score", t, 90).count(1),
            "an.tp_chg_90": since("target", 90),
            "an.tpcounting_upadj_90": self.moves("target", t, 90).count(1),
            "an.avgexpass_ew_90": average(verdicts),
            "an.expcounting_beat_90": verdicts.count(1),
            "an.expcounting_miss_90": verdicts.count(-1),
            "ht.rating_targetprice": self.consensus("target", t) / (bar["close"] * bar["adj_factor"]) - 1,
        }


@pytest.fixture(scope="module")
def tables():
    return simulate_market(stocks=12, days=560, seed=3).tables


@pytest.fixture(scope="module")
def values(tables):
    return compute(tables)


def assert_identical(got, expected, cells=np.s_[:]):
    assert got.keys() == expected.keys()
    for name in got:
        np.testing.assert_array_equal(got[name], expected[name][cells], err_msg=name)


def test_every_factor_matches_its_definition_on_every_day(tables, values):
    market, seen = Market(tables), set()
    assert len(values) == 26
    for column in np.flatnonzero(market.traded[0] & market.traded[-1])[:7]:
        reference = Reference(tables, market.codes[int(column)])
        days = [reference.factors(day) for day in market.dates.tolist()]
        for name, got in values.items():
            expected = np.array([day[name] for day in days], dtype=float)
            np.testing.assert_allclose(got[:, column], expected, rtol=1e-9, atol=1e-12, err_msg=name)
            seen |= {name} if np.nan_to_num(expected).any() else set()
    assert seen == values.keys()


@pytest.mark.parametrize("row", [0, 75, 310, 480])
def test_later_inputs_change_nothing(tables, values, row):
    market = Market(tables)
    cut = {name: rows.collect() for name, rows in known_by(tables, market.dates[row].item()).items()}
    assert_identical(compute(cut), values, np.s_[: row + 1, market.columns_of(Market(cut).codes)])


@pytest.mark.parametrize("rows", [[559], [3, 200, 201, 530], range(0, 560, 21)])
def test_the_rows_asked_for_change_nothing(tables, values, rows):
    assert_identical(compute(tables, np.array(rows)), values, np.array(rows))


def test_row_order_changes_nothing(tables, values):
    assert_identical(
        compute({name: rows.sample(fraction=1, shuffle=True, seed=0) for name, rows in tables.items()}),
        values,
    )


def test_the_stated_history_is_enough(tables, values):
    days = Market(tables).dates
    for factor in ANALYST_FACTORS:
        market = Market(tables, days[-1 - factor.history].item())
        got = compute_factors([factor], market, np.array([factor.history]))[factor.name]
        np.testing.assert_allclose(got, values[factor.name][-1:], atol=1e-12, err_msg=factor.name)


def test_eps_times_shares_stands_in_for_profit(tables, values):
    shares = tables["reports"].join(tables["bars"], on=["code", "date"], maintain_order="left")[
        "total_shares"
    ]
    reports = tables["reports"].with_columns(forecast_eps=pl.col("forecast_net_profit") / shares)
    market = Market(tables | {"reports": reports.drop("forecast_net_profit")})
    for name, got in compute_factors(
        [f for f in ANALYST_FACTORS if market.has(*f.inputs)], market, np.arange(560)
    ).items():
        np.testing.assert_allclose(got, values[name], atol=1e-9, err_msg=name)
    blank = compute(tables | {"reports": reports.with_columns(forecast_net_profit=pl.lit(None, pl.Float64))})
    np.testing.assert_allclose(blank["an.roe_surprise"], values["an.roe_surprise"], atol=1e-9)


def test_without_reports_counts_are_zero_and_the_rest_missing(tables):
    for name, got in compute(tables | {"reports": tables["reports"].clear()}, np.array([559])).items():
        np.testing.assert_array_equal(got, 0 if name in COUNT_FACTORS else nan)


def one_stock(days, pre_close=None, length=200, **columns):
    """A price of 10 on every calendar day, but for the `pre_close` of some, and reports on `days`."""
    dates = [NEW_YEAR + timedelta(day) for day in range(length)]
    reference = [(pre_close or {}).get(day, 10.0) for day in range(length)]
    bars = pl.DataFrame({"code": "A", "date": dates, "close": 10.0, "pre_close": reference})
    reports = pl.DataFrame({"code": "A", "date": [dates[day] for day in days], "broker": "B", **columns})
    return {name: got[:, 0] for name, got in compute({"bars": bars, "reports": reports}).items()}


def test_windows_end_on_the_day():
    got = one_stock([5], rating="买入")
    for name, days in {"an.coverage_90": 90, "an.ratecounting_add_60": 60, "an.rating_average": 180}.items():
        assert np.flatnonzero(got[name] > 0).tolist() == list(range(5, 5 + days))


@pytest.mark.parametrize(("gap", "upgrades"), [(180, 1), (181, 0)])
def test_an_upgrade_needs_a_recent_rating_and_skips_unrated_reports(gap, upgrades):
    got = one_stock([0, 10, gap], rating=["中性", "无评级", "买入"])
    assert got["an.rating_average"][20] == 3
    assert got["an.ratecounting_upadj_90"][gap] == got["an.rating_change"][gap] == upgrades


@pytest.mark.parametrize(("pre_close", "eps"), [(5.0, 0.5), (9.7, 1.0), (4.9, 0.5), (20.0, 2.0)])
def test_neither_a_split_nor_a_dividend_revises_eps(pre_close, eps):
    got = one_stock([0, 40], {20: pre_close}, fiscal_year=2020, forecast_eps=[1.0, eps])
    assert got["an.conscounting_upadj_60"][40] == got["an.conscounting_downadj_60"][40] == 0
    assert got["an.consnp_chg_30"][40] == 0


def test_a_revision_is_more_than_one_percent_of_the_old_size():
    got = one_stock([0, 1, 2, 3, 4], fiscal_year=2020, forecast_eps=[1.0, 1.01, 1.03, -1.0, -0.5])
    assert got["an.conscounting_upadj_60"][:5].tolist() == [0, 0, 1, 1, 2]
    assert got["an.conscounting_downadj_60"][:5].tolist() == [0, 0, 0, 1, 1]


def test_without_statements_the_year_rolls_on_the_legal_deadline():
    got = one_stock([70, 70, 100, 100], fiscal_year=[2020, 2021] * 2, forecast_eps=[1.0, 2.0, 1.1, 1.0])
    deadline = (date(2021, 4, 30) - NEW_YEAR).days
    assert got["an.consnp_chg_30"][deadline - 1 : deadline + 1] == pytest.approx([0.1, -0.5])


def test_profit_and_eps_are_never_mixed_without_share_counts():
    got = one_stock(
        [0, 0, 40, 40],
        broker=[*"BCBC"],
        fiscal_year=2020,
        forecast_net_profit=[1e8, None, 1.2e8, None],
        forecast_eps=[None, 1.0, None, 1.5],
    )
    assert got["an.consnp_chg_30"][40] == pytest.approx(0.2)
    assert got["an.conscounting_upadj_60"][40] == 2


def test_rows_of_one_report_count_once_and_a_zero_target_is_none():
    got = one_stock(
        [0, 0, 1],
        title=["业绩超预期", "调研", "调研"],
        rating=["买入", "增持", None],
        target_price=[12.0, 14.0, 0.0],
    )
    names = ("an.expcounting_beat_90", "an.ratecounting_add_60", "an.rating_average", "ht.rating_targetprice")
    assert [got[name][1] for name in names] == pytest.approx([1, 1, 4.5, 0.3])


def test_real_reports_give_plausible_values(real_data):
    folder = real_data / "ashare"
    inputs = {name: pl.scan_parquet(folder / f"{name}.parquet") for name in ("reports", "statements")}
    got = compute(inputs | {"bars": pl.scan_parquet(folder / "bars/2013.parquet")}, np.array([237]))
    assert 250 < (got["an.coverage_90"] > 0).sum() < 800
    assert 4 < np.nanmean(got["an.rating_average"]) < 4.7
    assert 0.01 < np.nanmedian(got["an.consnp_disp_90"]) < 0.15
    assert abs(np.nanmedian(got["an.consnp_chg_90"])) < 0.05
