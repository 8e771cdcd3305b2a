"""The white-paper factors that annual statements allow, in pandas, on wide day-by-stock frames."""

from pathlib import Path

import numpy as np
import pandas as pd

LEAST = {20: 10, 250: 120}


def load_bars(folder: Path, first: pd.Timestamp, last: pd.Timestamp) -> dict[str, pd.DataFrame]:
    """Only the days needed: a warm-up before `first`, and the day after `last`."""
    span = [
        ("date", ">=", (first - pd.Timedelta(days=400)).date()),
        ("date", "<=", (last + pd.Timedelta(days=15)).date()),
    ]
    columns = ["open", "close", "pre_close", "volume", "amount", "float_shares"]
    bars = pd.read_parquet(folder / "bars", columns=["date", "code", *columns], filters=span)
    bars["date"] = pd.to_datetime(bars["date"])
    wide = bars.set_index(["date", "code"]).astype(float).unstack()
    return {column: wide[column] for column in columns}


def _rolling(frame: pd.DataFrame, days: int) -> "pd.api.typing.Rolling":
    return frame.rolling(days, min_periods=LEAST[days])


def _slope(r: pd.DataFrame, m: pd.DataFrame, days: int, least: int) -> pd.DataFrame:
    def mean(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.rolling(days, min_periods=least).mean()

    return (mean(r * m) - mean(r) * mean(m)) / (mean(m * m) - mean(m) ** 2)


def _downside_beta(r: pd.DataFrame, market: pd.Series, dates: pd.DatetimeIndex) -> pd.DataFrame:
    rows = {}
    for day in dates:
        m = market.loc[:day].iloc[-250:]
        down = m[m < m.mean()]
        y = r.loc[down.index].to_numpy()
        known = ~np.isnan(y)
        count = np.where(known.sum(axis=0) >= 50, known.sum(axis=0), np.nan)
        x, y = down.to_numpy(), np.nan_to_num(y)
        mean_x = x @ known / count
        rows[day] = (x @ y / count - mean_x * y.sum(axis=0) / count) / (x**2 @ known / count - mean_x**2)
    return pd.DataFrame.from_dict(rows, orient="index", columns=r.columns)


def _risk(r: pd.DataFrame, market: pd.Series, dates: pd.DatetimeIndex) -> dict[str, pd.DataFrame]:
    m = (r * 0).add(market, axis=0)
    powers = [(1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3), (0, 4), (1, 1), (1, 2), (2, 1)]
    e = {(i, j): _rolling(r**i * m**j, 250).mean() for i, j in powers}
    n, r1, m1 = _rolling(r, 250).count(), e[1, 0], e[0, 1]
    rr, rm, mm = e[2, 0] - r1**2, e[1, 1] - r1 * m1, e[0, 2] - m1**2
    rrr = e[3, 0] - 3 * r1 * e[2, 0] + 2 * r1**3
    mmm = e[0, 3] - 3 * m1 * e[0, 2] + 2 * m1**3
    rrm = e[2, 1] - m1 * e[2, 0] - 2 * r1 * e[1, 1] + 2 * r1**2 * m1
    rmm = e[1, 2] - r1 * e[0, 2] - 2 * m1 * e[1, 1] + 2 * m1**2 * r1
    beta = rm / mm
    left = rr - beta * rm
    mq, qq, rq = e[0, 3] - m1 * e[0, 2], e[0, 4] - e[0, 2] ** 2, e[1, 2] - r1 * e[0, 2]
    total = (
        r.rolling(230, min_periods=110).sum() - _slope(r, m, 230, 110) * m.rolling(230, min_periods=110).sum()
    )
    return {
        "beta": beta,
        "betad": _downside_beta(r, market, dates),
        "idvol": (left * n / (n - 1)) ** 0.5,
        "total_vol": (rr * n / (n - 1)) ** 0.5,
        "idskew": (rrr - 3 * beta * rrm + 3 * beta**2 * rmm - beta**3 * mmm) / left**1.5,
        "skew": rrr / rr**1.5,
        "coskew": (rq * mm - rm * mq) / (qq * mm - mq**2),
        "imom": total.shift(20),
    }


def _trading(
    bars: dict[str, pd.DataFrame], listed: pd.Series, dates: pd.DatetimeIndex
) -> dict[str, pd.DataFrame]:
    close, shares, amount = bars["close"].ffill(), bars["float_shares"].ffill(), bars["amount"]
    r = (bars["close"] / bars["pre_close"] - 1).where(close.shift().notna())
    price = (1 + r.fillna(0)).cumprod().where(close.notna())
    value, turnover = close * shares, bars["volume"] / shares
    weights = value.shift().where(r.notna())
    market = (r * weights).sum(axis=1) / weights.sum(axis=1)
    idle = 20 - turnover.rolling(20, min_periods=0).count()

    def change(a: int, b: int) -> pd.DataFrame:
        return price.shift(b) / price.shift(a) - 1

    ages = (close.index.to_numpy()[:, None] - listed.reindex(close.columns).to_numpy()) / np.timedelta64(
        1, "D"
    )
    return {
        **_risk(r, market, dates),
        "size": np.log(value),
        "turn": _rolling(turnover, 250).mean(),
        "std_turn": _rolling(turnover, 20).std(),
        "volumed": _rolling(amount, 250).mean(),
        "std_dvol": _rolling(amount, 20).std(),
        "retnmax": _rolling(r, 20).max(),
        "illq": 1e6 * _rolling(r.abs() / amount, 250).mean(),
        "LM": (idle + 1 / (480000 * turnover.rolling(20, min_periods=1).sum())) * 21 / 20,
        "sharechg": shares / shares.shift(250) - 1,
        "age": pd.DataFrame(ages / 365.25, close.index, close.columns),
        "mom12": change(250, 20),
        "mom6": change(125, 20),
        "momchg": change(125, 20) - change(250, 125),
        "lagretn": change(20, 0),
    }


def _fundamentals(folder: Path) -> pd.DataFrame:
    """One row for each annual report, dated by its legal deadline."""
    now = pd.read_parquet(folder / "statements.parquet")
    now["year"] = pd.to_datetime(now.pop("period_end")).dt.year
    now["CR"] = now["current_assets"] / now["current_liab"]
    now = now.set_index(["code", "year"])
    before = now.rename(index=lambda year: year + 1, level="year").reindex(now.index)
    growth, mean = (now - before) / before.abs(), (now + before) / 2
    accruals = now["pretax_profit"] - now["ocf"]
    grown = {
        "AG": "total_assets",
        "LG": "total_liab",
        "BVEG": "equity",
        "SG": "revenue",
        "PMG": "operating_profit",
    }
    over_value = {"BM": "equity", "AM": "total_assets", "LEV": "total_liab", "EP": "net_profit"}
    over_value |= {"CFP": "net_cash_flow", "OCFP": "ocf", "SP": "revenue"}
    reports = pd.DataFrame(
        {
            **{name: now[item] for name, item in over_value.items()},
            **{name: growth[item] for name, item in grown.items()},
            "ACC": accruals / mean["total_assets"],
            "ACCP": accruals / now["net_profit"].abs(),
            "ROE": now["net_profit"] / now["equity"].where(now["equity"] > 0),
            "ROA": now["net_profit"] / now["total_assets"],
            "PA": (now["revenue"] - now["cogs"]) / mean["total_assets"],
            "CT": now["revenue"] / mean["total_assets"],
            "CR": now["CR"],
            "CFdebt": now["ocf"] / mean["total_liab"],
            "CRG": growth["CR"],
        }
    ).reset_index()
    reports["date"] = pd.to_datetime((reports.pop("year") + 1).astype(str) + "-04-30")
    return reports.sort_values("date")


def factor_panel(folder: Path, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    """date, code, label and one column for each factor, for every stock that traded."""
    bars = load_bars(folder, first, last)
    dates = bars["close"].loc[first:last].index
    listed = pd.to_datetime(pd.read_parquet(folder / "stocks.parquet").set_index("code")["list_date"])
    wide = {"label": 100 * (bars["close"] / bars["open"] - 1).shift(-1), **_trading(bars, listed, dates)}
    day, stock = np.nonzero(bars["close"].loc[dates].notna().to_numpy())
    keys = {"date": dates[day], "code": bars["close"].columns[stock]}
    panel = pd.DataFrame(
        keys | {name: frame.loc[dates].to_numpy()[day, stock] for name, frame in wide.items()}
    )
    reports = _fundamentals(folder).astype({"date": panel["date"].dtype, "code": panel["code"].dtype})
    panel = pd.merge_asof(panel, reports, on="date", by="code")
    per_value = ["BM", "AM", "LEV", "EP", "CFP", "OCFP", "SP"]
    panel[per_value] = panel[per_value].div(np.exp(panel["size"]), axis=0)
    return panel.replace([np.inf, -np.inf], np.nan)
