"""Every factor against the published formula, worked out one stock and one day at a time with pandas."""

from functools import cache
from math import log, nan

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from factorglass.factors.compute import compute_factors
from factorglass.market.market import Market

NEEDED = {20: 10, 60: 30, 125: 60, 250: 120, 500: 240}
WINDOWS = {1: 20, 3: 60, 6: 125, 12: 250}
# Early on; the last weekday of a month; results season; just after a listing; the end of the data.
DAYS = ["2015-05-20", "2017-08-31", "2019-04-22", "2019-12-27", "2020-06-15"]


def div(top, bottom):
    return top / bottom if bottom != 0 else nan


def above_zero(value):
    return value if value > 0 else nan


def change(now, before):
    return div(now - before, abs(before))


def last(series, window):
    """The window's values; a lone NaN if there are too few."""
    values = series.iloc[-window:].dropna()
    return values if len(values) >= NEEDED[window] else pd.Series([nan])


def ols(y, regressors, needed):
    table = np.column_stack([y, np.ones(len(y)), *regressors])
    table = table[~np.isnan(table).any(axis=1)]
    if len(table) < needed:
        return np.full(table.shape[1] - 1, nan), np.full(3, nan)
    coefficients = np.linalg.lstsq(table[:, 1:], table[:, 0])[0]
    return coefficients, table[:, 0] - table[:, 1:] @ coefficients


class Books:
    """One stock's reports as known on one day."""

    def __init__(self, reports, day):
        known = sorted(
            (r for r in reports if r["announce_date"] <= day.date()), key=lambda r: r["announce_date"]
        )
        self.periods = {(r["period_end"].year, r["period_end"].month // 3): r for r in known}
        self.latest = max(self.periods, default=(0, 1))

    def get(self, name, year, quarter):
        report = self.periods.get((year, quarter), {})
        if name == "rd_exp":
            return report.get(name) or 0.0
        return nan if report.get(name) is None else report[name]

    def now(self, name, years_back=0):
        return self.get(name, self.latest[0] - years_back, self.latest[1])

    def ttm(self, name, years_back=0):
        year, quarter = self.latest[0] - years_back, self.latest[1]
        rest = 0 if quarter == 4 else self.get(name, year - 1, 4) - self.get(name, year - 1, quarter)
        return self.get(name, year, quarter) + rest

    def yoy(self, name):
        return change(self.now(name), self.now(name, 1))

    def avg(self, name):
        return (self.now(name) + self.now(name, 1)) / 2


class Reference:
    def __init__(self, tables):
        self.rows_of = cache(lambda table, code: tables[table].filter(code=code).to_dicts())
        bars = tables["bars"].to_pandas().query("volume > 0")
        self.bars = wide = {c: bars.pivot(index="date", columns="code", values=c) for c in bars.columns[2:]}
        self.price = (wide["close"] * wide["adj_factor"]).ffill()
        self.returns = (self.price / self.price.shift() - 1).where(wide["close"].notna())
        self.float_mv = (wide["close"] * wide["float_shares"]).ffill()
        self.total_mv = (wide["close"] * wide["total_shares"]).ffill()
        self.turnover = wide["volume"] / wide["float_shares"]
        self.market = self.portfolio(self.price.index, self.price.columns)
        self.index = tables["index"].filter(index_code="000001.SH").to_pandas().set_index("date")["close"]
        self.smb, self.hml = self.size_and_value()

    def portfolio(self, days, codes):
        returns = self.returns.loc[days, codes]
        weights = self.float_mv.shift().loc[days, codes].where(returns.notna())
        return (returns * weights).sum(axis=1, min_count=1) / weights.sum(axis=1)

    def size_and_value(self):
        days = self.price.index
        smb, hml = pd.Series(nan, days), pd.Series(nan, days)
        for month in days.to_period("M").unique()[1:]:
            formed, held = days[days < month.start_time][-1], days[days.to_period("M") == month]
            size = self.total_mv.loc[formed][self.bars["close"].loc[formed].notna()]
            bp = [Books(self.rows_of("statements", c), formed).now("equity") for c in size.index] / size
            bp = bp[bp > 0]
            small, low, high = size[bp.index] <= size.median(), bp <= bp.quantile(0.3), bp > bp.quantile(0.7)
            sl, sm, sh, bl, bm, bh = (
                self.portfolio(held, bp.index[half & third])
                for half in (small, ~small)
                for third in (low, ~low & ~high, high)
            )
            smb[held], hml[held] = (sl + sm + sh - bl - bm - bh) / 3, (sh + bh - sl - bl) / 2
        return smb, hml

    def from_trading(self, code, day):
        bar = {name: table[code][:day] for name, table in self.bars.items()}
        price, r, to = self.price[code][:day], self.returns[code][:day], self.turnover[code][:day]

        def past(since, until):
            return price.iloc[-1 - until] / price.iloc[-1 - since] - 1 if len(price) > since else nan

        shares, listed = bar["float_shares"].ffill(), self.rows_of("stocks", code)[0]["list_date"]
        month = to.iloc[-20:]
        idle = (month.isna().sum() + 1 / (480000 * month.sum())) * 21 / 20 if month.count() else nan
        free = to.mask((bar["close"] >= bar["limit_up"]) | (bar["close"] <= bar["limit_down"]))
        values = {
            "wp.size": log(self.float_mv[code][day]),
            "wp.total_vol": last(r, 250).std(),
            "wp.skew": stats.skew(last(r, 250)),
            "wp.turn": last(to, 250).mean(),
            "wp.std_turn": last(to, 20).std(),
            "wp.volumed": last(bar["amount"], 250).mean(),
            "wp.std_dvol": last(bar["amount"], 20).std(),
            "wp.retnmax": last(r, 20).max(),
            "wp.illq": 1e6 * last(r.abs() / bar["amount"], 250).mean(),
            "wp.LM": idle if price.count() >= 20 else nan,
            "wp.sharechg": shares.iloc[-1] / shares.iloc[-251] - 1 if len(shares) > 250 else nan,
            "wp.age": (day.date() - listed).days / 365.25,
            "recent.return_1d": past(1, 0),
            "recent.return_5d": past(5, 0),
            "recent.surge": bar["amount"].iloc[-1] / last(bar["amount"], 20).mean() - 1,
            "recent.over_vwap": (bar["close"] * bar["volume"] / bar["amount"]).iloc[-1] - 1,
            "recent.over_low": (bar["close"] / bar["low"]).iloc[-1] - 1,
            "wp.mom12": past(250, 20),
            "wp.mom6": past(125, 20),
            "wp.momchg": past(125, 20) - past(250, 125),
            "wp.lagretn": past(20, 0),
            "ht.ln_capital": log(self.total_mv[code][day]),
            "ht.ln_price": log(bar["close"].dropna().iloc[-1]),
        }
        days_back = np.arange(len(r))[::-1]
        for n, window in WINDOWS.items():
            values |= {
                f"ht.return_{n}m": past(window, 0),
                f"ht.wgt_return_{n}m": last(to * r, window).mean(),
                f"ht.exp_wgt_return_{n}m": last(to * np.exp(-days_back / (4 * n)) * r, window).mean(),
                f"ht.std_{n}m": last(r, window).std(),
                f"ht.turn_{n}m": last(free, window).mean(),
                f"ht.bias_turn_{n}m": last(free, window).mean() / last(free, 500).mean() - 1,
            }
        return values

    def from_regressions(self, code, day):
        r, m = self.returns[code][:day].iloc[-250:], self.market[:day].iloc[-250:]
        line, residuals = ols(r, [m], 120)
        early_r, early_m = r.iloc[:-20], m.iloc[:-20]
        downside = ols(r[m < m.mean()], [m[m < m.mean()]], 50)[0][1]
        values = {
            "wp.beta": line[1],
            "wp.betad": downside if r.count() >= 120 else nan,
            "wp.idvol": residuals.std(ddof=1),
            "wp.idskew": stats.skew(residuals),
            "wp.coskew": ols(r, [m, m**2], 120)[0][2],
            "wp.imom": (early_r - ols(early_r, [early_m], 110)[0][1] * early_m).sum(min_count=1),
        }
        for n, window in WINDOWS.items():
            y, *three = (series[:day].iloc[-window:] for series in (r, m, self.smb, self.hml))
            values[f"ht.std_FF3factor_{n}m"] = ols(y, three, NEEDED[window])[1].std(ddof=1)
        complete = pd.offsets.BMonthEnd().rollback(day)
        stock, index = (
            s[:complete].resample("MS").last().pct_change() for s in (self.price[code], self.index)
        )
        stock = stock.where(self.bars["close"][code][:complete].resample("MS").count() > 0)
        values["ht.HAlpha"], values["ht.beta"] = ols(stock.iloc[-60:], [index.iloc[-60:]], 24)[0]
        return values

    def from_charts(self, code, day):
        price, close = self.price[code][:day].dropna(), self.bars["close"][code][:day]
        scale = self.bars["adj_factor"][code][:day].dropna().iloc[-1]
        gap = price.ewm(span=10, adjust=False).mean() - price.ewm(span=30, adjust=False).mean()
        dif, dea = gap.iloc[-1] / scale, gap.ewm(span=15, adjust=False).mean().iloc[-1] / scale
        moves = price.diff()
        rises, sizes = (x.ewm(alpha=0.05, adjust=False).mean().iloc[-1] for x in (moves.clip(0), moves.abs()))
        values = {
            "ht.DIF": dif,
            "ht.DEA": dea,
            "ht.MACD": 2 * (dif - dea),
            "ht.RSI": 100 * div(rises, sizes),
            "ht.PSY": 100 * np.sign(last(self.returns[code][:day], 20).round(9)).clip(0).mean(),
            "ht.BIAS": 100 * (price.iloc[-1] / price.iloc[-20:].mean() - 1),
        }
        return values if close.count() >= 60 else dict.fromkeys(values, nan)

    def dividends(self, code, day):
        shares, total = self.bars["total_shares"][code].dropna(), 0.0
        for payment in self.rows_of("dividends", code):
            if 0 <= (day.date() - payment["ex_date"]).days < 365:
                before = shares[shares.index < pd.Timestamp(payment["ex_date"])]
                total += payment["cash_per_share"] * (before.iloc[-1] if len(before) else nan)
        return total

    def from_reports(self, code, day):
        books, holders = (Books(self.rows_of(table, code), day) for table in ("statements", "holders"))
        now, ttm, yoy, avg = books.now, books.ttm, books.yoy, books.avg
        floating, total, equity = (
            self.float_mv[code][day],
            self.total_mv[code][day],
            above_zero(now("equity")),
        )
        accruals, overheads = ttm("pretax_profit") - ttm("ocf"), ttm("admin_exp") + ttm("rd_exp")
        current = [div(now("current_assets", y), now("current_liab", y)) for y in (0, 1)]
        quick = [div(now("current_assets", y) - now("inventory", y), now("current_liab", y)) for y in (0, 1)]
        roe = [now("net_profit", y) / above_zero(now("equity", y)) for y in (0, 1)]
        values = {
            "wp.BM": now("equity") / floating,
            "wp.AM": now("total_assets") / floating,
            "wp.LEV": now("total_liab") / floating,
            "wp.EP": ttm("net_profit") / floating,
            "wp.CFP": ttm("net_cash_flow") / floating,
            "wp.OCFP": ttm("ocf") / floating,
            "wp.DP": self.dividends(code, day) / total,
            "wp.SP": ttm("revenue") / floating,
            "wp.AG": yoy("total_assets"),
            "wp.LG": yoy("total_liab"),
            "wp.BVEG": yoy("equity"),
            "wp.INVG": yoy("inventory"),
            "wp.INVchg": (now("inventory") - now("inventory", 1)) / avg("total_assets"),
            "wp.SG": yoy("revenue"),
            "wp.SgINVg": yoy("revenue") - yoy("inventory"),
            "wp.PMG": yoy("operating_profit"),
            "wp.TAXchg": yoy("income_tax"),
            "wp.ACC": accruals / avg("total_assets"),
            "wp.ACCP": div(accruals, abs(ttm("net_profit"))),
            "wp.ROE": ttm("net_profit") / equity,
            "wp.ROA": ttm("net_profit") / now("total_assets"),
            "wp.PA": (ttm("revenue") - ttm("cogs")) / avg("total_assets"),
            "wp.CT": ttm("revenue") / avg("total_assets"),
            "wp.cash": now("money") / now("total_assets"),
            "wp.cashpr": div(floating + now("noncurrent_liab") - now("total_assets"), now("money")),
            "wp.RD": overheads / floating,
            "wp.RDsales": div(overheads, ttm("revenue")),
            "wp.CR": current[0],
            "wp.QR": quick[0],
            "wp.CFdebt": ttm("ocf") / avg("total_liab"),
            "wp.salecash": div(ttm("revenue"), now("money")),
            "wp.saleinv": div(ttm("revenue"), now("inventory")),
            "wp.CRG": change(*current),
            "wp.QRG": change(*quick),
            "ht.EP": ttm("net_profit") / total,
            "ht.EPcut": ttm("net_profit_recurring") / total,
            "ht.BP": now("equity") / total,
            "ht.SP": ttm("revenue") / total,
            "ht.NCFP": ttm("net_cash_flow") / total,
            "ht.OCFP": ttm("ocf") / total,
            "ht.DP": self.dividends(code, day) / total,
            "ht.G/PE": change(ttm("net_profit"), ttm("net_profit", 1))
            * above_zero(ttm("net_profit") / total),
            "ht.Sales_G_q": yoy("revenue"),
            "ht.Profit_G_q": yoy("net_profit"),
            "ht.OCF_G_q": yoy("ocf"),
            "ht.ROE_G_q": change(*roe),
            "ht.financial_leverage": now("total_assets") / equity,
            "ht.debtequityratio": now("noncurrent_liab") / equity,
            "ht.cashratio": div(now("money"), now("current_liab")),
            "ht.currentratio": current[0],
            "ht.holder_avgpctchange": holders.now("holder_count", 1) / holders.now("holder_count") - 1,
        }
        for suffix, flow in (("q", now), ("ttm", ttm)):
            values |= {
                f"ht.ROE_{suffix}": flow("net_profit") / equity,
                f"ht.ROA_{suffix}": flow("net_profit") / now("total_assets"),
                f"ht.grossprofitmargin_{suffix}": div(flow("revenue") - flow("cogs"), flow("revenue")),
                f"ht.profitmargin_{suffix}": div(flow("net_profit_recurring"), flow("revenue")),
                f"ht.assetturnover_{suffix}": flow("revenue") / avg("total_assets"),
                f"ht.operationcashflowratio_{suffix}": flow("ocf") / above_zero(flow("net_profit")),
            }
        return values

    def values(self, code, day):
        if np.isnan(self.price[code][day]):
            return {}
        parts = (self.from_trading, self.from_regressions, self.from_charts, self.from_reports)
        values = {name: value for part in parts for name, value in part(code, day).items()}
        twins = {"return_3m": "ht.return_3m", "volatility": "ht.std_1m", "price": "ht.ln_price"}
        return values | {f"recent.{name}": values[twin] for name, twin in twins.items()}


@pytest.fixture(scope="module")
def compared(awkward_tables, price_and_report_factors):
    market, reference = Market(awkward_tables), Reference(awkward_tables)
    rows = market.rows_of(np.array(DAYS, dtype="datetime64[D]"))
    expected = [
        reference.values(code, pd.Timestamp(day)) for day in market.dates[rows] for code in market.codes
    ]
    return compute_factors(price_and_report_factors, market, rows), pd.DataFrame(expected)


def test_the_reference_covers_every_factor(compared):
    actual, expected = compared
    assert set(actual) == set(expected.columns)
    assert len(actual) == 56 + 67 + 8
    assert expected.count().min() >= 80


def test_every_factor_matches_its_formula(compared):
    actual, expected = compared
    tolerance = 1e-10 * expected.abs().median()
    wrong = [
        name
        for name, values in actual.items()
        if not np.allclose(values.ravel(), expected[name], rtol=1e-8, atol=tolerance[name], equal_nan=True)
    ]
    assert wrong == []


def test_the_market_has_the_cases_that_matter(awkward_tables):
    market, statements = Market(awkward_tables), awkward_tables["statements"]
    assert (market.adjustment > 1.2).any(), "splits"
    assert (market.bar("close") == market.bar("limit_up")).any(), "limit days"
    assert statements.select("code", "period_end").is_duplicated().any(), "restatements"
    assert statements["inventory"].has_nulls(), "banks"
