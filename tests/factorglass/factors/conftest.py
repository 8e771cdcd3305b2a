from datetime import date

import polars as pl
import pytest

from factorglass.factors.catalogue import FACTORS
from factorglass.simulation import simulate_market


@pytest.fixture(scope="session")
def price_and_report_factors():
    """Every factor of three sets that isn't made from analysts' reports."""
    catalogued = [factor for name, factor in FACTORS.items() if name.startswith(("wp.", "ht.", "recent."))]
    return [f for f in catalogued if not any(column.startswith("reports.") for column in f.inputs)]


@pytest.fixture(scope="session")
def awkward_tables():
    """Five and a half simulated years, with late listings, a long halt, a delisting and bad reports."""
    tables = dict(simulate_market(stocks=40, days=1400, start=date(2015, 1, 5), seed=3).tables)
    bars, code, day = tables["bars"], pl.col("code"), pl.col("date")
    busiest = bars.group_by("code").len().sort("len", "code", descending=True)["code"]
    late, later, halted, delisted, insolvent, silent = busiest[:6]
    tables["bars"] = bars.filter(
        (code != late) | (day >= date(2017, 3, 1)),
        (code != later) | (day >= date(2019, 11, 20)),
        (code != halted) | ~day.is_between(date(2018, 8, 10), date(2019, 12, 20)),
        (code != delisted) | (day < date(2019, 6, 1)),
    )
    first_days = {late: date(2017, 3, 1), later: date(2019, 11, 20)}
    listed = code.replace_strict(first_days, default=pl.col("list_date"))
    tables["stocks"] = tables["stocks"].with_columns(list_date=listed)
    tables["statements"] = (
        tables["statements"]
        .filter((code != silent) | (pl.col("period_end") != date(2018, 12, 31)))
        .with_columns(pl.col("equity", "net_profit") * pl.when(code == insolvent).then(-1).otherwise(1))
    )
    return tables
