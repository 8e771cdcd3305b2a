"""Evaluate ten factors on real bars, beside qweave and alphalens, after checking that the results agree.

Each finds IC, five layers' returns, their turnover and rank autocorrelation, from a table already in memory.
Run as `python -m benchmarks.evaluation`, with benchmarks/requirements/evaluation.txt installed.
"""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import qweave
from alphalens import performance, utils

from benchmarks.harness import arguments, compare
from factorglass.evaluation import evaluate_dates, summarise

LAYERS = 5
LABEL = "ret_1"


def read_panel(data: Path, rows: int) -> pl.DataFrame:
    """About the oldest `rows` rows that have ten factors and the return to the stock's next close."""
    close, amount, step = pl.col("close"), pl.col("amount"), pl.col("close") / pl.col("pre_close")
    price = step.cum_prod()
    factors = {
        **{f"momentum_{days}": price / price.shift(days) - 1 for days in (5, 10, 20)},
        "volatility": step.rolling_std(20),
        "turnover": (pl.col("volume") / pl.col("float_shares")).rolling_mean(20),
        "size": (close * pl.col("float_shares")).log(),
        "range": ((pl.col("high") - pl.col("low")) / close).rolling_mean(5),
        "surge": amount / amount.rolling_mean(20),
        "vwap_gap": amount / pl.col("volume") / close - 1,
        "price": close,
        LABEL: step.shift(-1) - 1,
    }
    bars = pl.read_parquet(data / "ashare" / "bars" / "*.parquet").sort("date", "code").head(rows + 200_000)
    panel = bars.select("date", "code", **{name: value.over("code") for name, value in factors.items()})
    panel = panel.filter(pl.all_horizontal(pl.col(list(factors)).is_finite())).head(rows)
    # alphalens refuses a day on which ties span two layers, so a trace of noise breaks them.
    noise = pl.Series(np.random.default_rng(0).normal(0, 1e-7, len(panel)))
    panel = panel.with_columns(pl.col(name) + noise for name in factors if name != LABEL)
    return panel.filter(pl.col("date") < pl.col("date").max()).rechunk()


def ours(panel: pl.DataFrame, factors: list[str]) -> dict[str, pl.DataFrame]:
    frame = panel.with_columns(holding_return=LABEL)
    wanted = ("ic", "decay", "layers", "layer_spread")
    tables = evaluate_dates(frame, factors, label=LABEL, layers=LAYERS, lags=[1], tables=wanted)
    return tables | summarise(tables, overlap=1, periods_per_year=243)


def with_qweave(panel: pl.DataFrame, factors: list[str]) -> Any:
    return qweave.evaluate(panel, "code", "date", factors, label_cols=[LABEL], quantiles=LAYERS)


def with_alphalens(indexed: Any, factor: str) -> dict[str, Any]:
    """The z-score filter belongs to alphalens's own forward returns, so it is off when these are supplied."""
    with contextlib.redirect_stdout(io.StringIO()):
        clean = utils.get_clean_factor(indexed[factor], indexed[["1D"]], quantiles=LAYERS, max_loss=0)
    return {
        "rank_ic": performance.factor_information_coefficient(clean)["1D"],
        "returns": performance.mean_return_by_quantile(clean, by_date=True, demeaned=False)[0]["1D"],
        "turnover": [performance.quantile_turnover(clean["factor_quantile"], k + 1) for k in range(LAYERS)],
        "autocorrelation": performance.factor_rank_autocorrelation(clean),
    }


def assert_agreement(tables: dict[str, pl.DataFrame], factor: str, woven: Any, lens: dict[str, Any]) -> None:
    def same(found: pl.Series, expected: Any) -> None:
        np.testing.assert_allclose(found.to_numpy(), np.asarray(expected), rtol=0, atol=1e-10, err_msg=factor)

    ic, decay, layers = (tables[name].filter(signal=factor) for name in ("ic", "decay", "layers"))
    for measure in ("ic", "rank_ic"):
        same(ic[measure], woven.ic.filter(factor=factor).sort("date")[measure])
    same(ic["rank_ic"], lens["rank_ic"])
    same(decay["autocorrelation"], lens["autocorrelation"].iloc[1:])
    for layer, turnover in enumerate(lens["turnover"], start=1):
        same(layers.filter(layer=layer)["gross_return"], lens["returns"].loc[layer])
        same(layers.filter(layer=layer)["turnover"][1:], turnover.iloc[1:])


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--rows", type=int, default=3_000_000)
    options = parser.parse_args()
    panel = read_panel(options.data, options.rows)
    factors = [name for name in panel.columns if name not in ("date", "code", LABEL)]
    indexed = panel.rename({"code": "asset", LABEL: "1D"}).to_pandas().set_index(["date", "asset"])
    tables, woven = ours(panel, factors), with_qweave(panel, factors)
    title, lens = f"{len(factors)} factors on {panel.height:,} rows", {}
    quick = {"Factorglass": lambda: ours(panel, factors), "qweave": lambda: with_qweave(panel, factors)}
    compare(title, quick, options.repeats, warm_up=False)

    def slow() -> None:
        lens.update({factor: with_alphalens(indexed, factor) for factor in factors})

    compare(title, {"Factorglass": quick["Factorglass"], "alphalens": slow}, 1, warm_up=False)
    for factor in factors:
        assert_agreement(tables, factor, woven, lens[factor])
    print("The results agree.")


if __name__ == "__main__":
    main()
