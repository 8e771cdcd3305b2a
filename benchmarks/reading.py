"""Load a CSV file per stock: Factorglass beside pandas reading and concatenating the same files.

Factorglass also recognises the vendor, normalises codes and dates, converts and checks units, and sorts.
Peak memory is measured in a process of its own for each.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import arguments, compare
from factorglass.readers import read_inputs


def write_files(folder: Path, stocks: int, days: int) -> None:
    """Random walks in the layout of Tushare's `daily`: newest day first, lots and thousands of yuan."""
    rng = np.random.default_rng(0)
    dates = pl.Series(np.busday_offset([date(2015, 1, 5)], np.arange(days))).dt.strftime("%Y%m%d")
    for stock in range(stocks):
        code = f"{600000 + stock}.SH"
        prices = (1 + 20 * np.exp(rng.normal(0, 0.02, days + 1).cumsum())).round(2)
        before, close, lots = prices[:-1], prices[1:], rng.uniform(1e3, 1e6, days).round(2)
        columns = {
            **{"ts_code": code, "trade_date": dates, "open": before},
            "high": (np.maximum(before, close) * 1.01).round(2),
            "low": (np.minimum(before, close) * 0.99).round(2),
            **{"close": close, "pre_close": before, "change": (close - before).round(2)},
            **{"pct_chg": (100 * (close / before - 1)).round(4), "vol": lots},
            "amount": (lots * (before + close) / 20).round(3),
        }
        pl.DataFrame(columns).reverse().write_csv(folder / f"{code}.csv")


def with_factorglass(folder: Path) -> pl.DataFrame:
    return read_inputs([folder]).tables["bars"]


def with_pandas(folder: Path) -> Any:
    import pandas as pd

    return pd.concat([pd.read_csv(path) for path in sorted(folder.iterdir())], ignore_index=True)


def _measure(load: Callable[[], Any]) -> tuple[float, int, float]:
    """Peak memory in GB, and the rows and the sum of closes that were loaded."""
    rows = load()
    # Unlike getrusage's figure, this one isn't inherited from the parent process.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return int(peak.split()[1]) / 2**20, len(rows), float(rows["close"].sum())


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--stocks", type=int, default=5_000)
    parser.add_argument("--days", type=int, default=2_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, options.stocks, options.days)
        loaders = {"Factorglass": partial(with_factorglass, folder), "pandas": partial(with_pandas, folder)}
        measured = {}
        for contender, load in loaders.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                measured[contender] = pool.submit(_measure, load).result()
        np.testing.assert_allclose(measured["Factorglass"][1:], measured["pandas"][1:], rtol=1e-9)
        compare(f"{options.stocks:,} files, {options.stocks * options.days:,} rows", loaders, options.repeats)
    print("\n| | Peak memory, GB |\n|---|---|")
    for contender, (peak, _, _) in measured.items():
        print(f"| {contender} | {peak:.2f} |")


if __name__ == "__main__":
    main()
