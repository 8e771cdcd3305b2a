"""Randomly drawn formulas on real bars: Factorglass beside qweave and KunQuant.

Each starts from a Polars table and ends with one. The peers get `vwap`, `turn` and `return1` ready made,
while Factorglass derives them and restates prices around ex-rights days within its time. They define
suspensions and ties of `ts_argmin` and `ts_argmax` differently, so those two operators aren't drawn, and the
results are compared on stocks that were never suspended, without adjustment.
"""

import math
import operator
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from typing import Any

import numpy as np
import polars as pl
import qweave
from KunQuant import Op, ops
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function

from benchmarks.harness import arguments, compare
from factorglass.formulas import Formula, compute
from factorglass.formulas.engine import evaluate
from factorglass.formulas.operators import OPERATORS, expanded
from factorglass.formulas.terminals import terminals_of
from factorglass.market.market import Market
from factorglass.mining import Fitness, MiningSettings, mine, prepare, round_target
from factorglass.mining.breeding import Breeder
from factorglass.mining.fitness import fitness

Words = Mapping[str, Callable[..., Any]]
TERMINALS = ("open", "high", "low", "close", "vwap", "volume", "return1", "turn")
THREADS = pl.thread_pool_size()
ARITHMETIC: Words = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
QWEAVE: Words = {
    **ARITHMETIC,
    **{
        name: getattr(qweave.PyExpr, name)
        for name in (
            *("neg", "sign", "abs", "rank", "scale", "delay", "delta"),
            *("ts_min", "ts_max", "ts_sum", "ts_mean", "ts_rank", "decay_linear"),
        )
    },
    "terminal": qweave.col,
    "number": lambda value: qweave.lit(float(value)),
    "sigmoid": lambda x: qweave.lit(1.0) / (qweave.lit(1.0) + qweave.power(qweave.lit(math.e), -x)),
    "sqrt": lambda x: qweave.power(x.abs(), qweave.lit(0.5)),
    "log": lambda x: x.abs().log(),
    "signedpower": lambda x, power: qweave.signed_power(x, qweave.lit(float(power))),
    "ts_corr": qweave.correlation,
    "ts_cov": qweave.covariance,
    "ts_prod": qweave.PyExpr.product,
    "ts_stddev": qweave.PyExpr.ts_std,
    "ts_zscore": lambda x, days: x.ts_mean(days) / x.ts_std(days),
}
KUNQUANT: Words = {
    **ARITHMETIC,
    "terminal": Op.Input,
    "number": float,
    "neg": lambda x: 0.0 - x,
    "sign": ops.Sign,
    "abs": ops.Abs,
    "sigmoid": lambda x: 1.0 / (1.0 + ops.Exp(0.0 - x)),
    "sqrt": lambda x: ops.Sqrt(ops.Abs(x)),
    "log": lambda x: ops.Log(ops.Abs(x)),
    "signedpower": lambda x, power: {
        0.5: lambda: ops.Sign(x) * ops.Sqrt(ops.Abs(x)),
        2: lambda: x * ops.Abs(x),
        3: lambda: x * x * x,
    }[power](),
    "rank": Op.Rank,
    "scale": Op.Scale,
    "delay": ops.BackRef,
    "delta": lambda x, days: x - ops.BackRef(x, days),
    "ts_corr": lambda x, y, days: ops.WindowedCorrelation(x, days, y),
    "ts_cov": lambda x, y, days: ops.WindowedCovariance(x, days, y),
    "ts_min": ops.WindowedMin,
    "ts_max": ops.WindowedMax,
    "ts_sum": ops.WindowedSum,
    "ts_prod": ops.WindowedProduct,
    "ts_stddev": ops.WindowedStddev,
    "ts_mean": ops.WindowedAvg,
    "ts_rank": lambda x, days: ops.TsRank(x, days) / float(days),
    "decay_linear": ops.DecayLinear,
    "ts_zscore": lambda x, days: ops.WindowedAvg(x, days) / ops.WindowedStddev(x, days),
}


def translated(formula: Formula, words: Words) -> Any:
    number = [] if formula.number is None else [formula.number]
    if formula.name in TERMINALS:
        return words["terminal"](formula.name)
    return words[formula.name](*(translated(argument, words) for argument in formula.arguments), *number)


def with_qweave(formulas: list[Formula], table: pl.DataFrame) -> pl.DataFrame:
    alphas = [translated(expanded(formula), QWEAVE).alias(formula.text) for formula in formulas]
    return qweave.compute_alphas(table, "code", "date", alphas)


def compiled_by_kunquant(formulas: list[Formula]) -> Any:
    builder = Op.Builder()
    with builder:
        inputs = {name: Op.Input(name) for name in terminals_of(formulas)}
        for position, formula in enumerate(formulas):
            Op.Output(translated(expanded(formula), {**KUNQUANT, "terminal": inputs.get}), f"f{position}")
    config = KunCompilerConfig(
        dtype="double", input_layout="TS", output_layout="TS", options={"no_fast_stat": True}
    )
    return cfake.compileit(
        [("formulas", Function(builder.ops), config)], "formulas", cfake.CppCompilerConfig()
    )


def with_kunquant(formulas: list[Formula], table: pl.DataFrame, library: Any = None) -> pl.DataFrame:
    library = library or compiled_by_kunquant(formulas)
    codes, dates = table["code"].unique().sort(), table["date"].unique().sort().to_numpy()
    shape = len(dates), -(-len(codes) // 8) * 8
    cells = (
        np.searchsorted(dates, table["date"].to_numpy()) * shape[1]
        + table["code"].cast(pl.Enum(codes)).to_physical().to_numpy()
    )
    inputs = {name: np.full(shape, np.nan) for name in terminals_of(formulas)}
    for name, values in inputs.items():
        values.reshape(-1)[cells] = table[name].to_numpy()
    executor = KunRunner.createMultiThreadExecutor(THREADS)
    out = KunRunner.runGraph(executor, library.getModule("formulas"), inputs, 0, len(dates))
    columns = (pl.Series(one.text, out[f"f{position}"].take(cells)) for position, one in enumerate(formulas))
    return table.select("date", "code", *columns)


def check_agreement(formulas: list[Formula], bars: pl.DataFrame, library: Any) -> None:
    first_days = bars.filter(pl.col("date").rank("dense") <= 150).drop("pre_close")
    plain = first_days.filter((pl.col("volume") > 0).sum().over("code") == first_days["date"].n_unique())
    ours, table = compute([formula.text for formula in formulas], plain), compute(TERMINALS, plain)
    for peer, theirs in {
        "qweave": with_qweave(formulas, table),
        "KunQuant": with_kunquant(formulas, table, library),
    }.items():
        shares = []
        for formula in formulas:
            mine_, other = ours[formula.text].to_numpy(), theirs[formula.text].to_numpy()
            known = ~np.isnan(mine_)
            shares.append(
                np.isclose(other[known], mine_[known], rtol=1e-4, atol=0).mean() if known.any() else 1
            )
        # A rank or a correlation of rounding errors, which random formulas do contain, can't agree.
        agreeing = sum(share > 0.9 for share in shares)
        print(f"{peer} agrees on over 90% of the values of {agreeing} formulas of {len(formulas)}.")
        assert agreeing >= 0.9 * len(formulas), list(zip(formulas, shares, strict=True))


def compare_fitness(formulas: list[Formula], market: Market, table: pl.DataFrame, repeats: int) -> None:
    ground = prepare(market, MiningSettings())
    target, dates = round_target(ground, []), market.dates[ground.rows]
    picked = np.flatnonzero(np.isin(table["date"].to_numpy(), dates))
    cells = np.searchsorted(dates, table["date"].to_numpy()[picked]), market.columns_of(table["code"][picked])

    def scored(column: pl.Series) -> Fitness:
        values = np.full(target.shape, np.nan)
        values[cells] = column.gather(picked).to_numpy()
        return fitness(values, target)

    with ThreadPoolExecutor(THREADS) as pool:
        compare(
            f"{len(formulas)} formulas and their fitness on {len(dates)} dates",
            {
                "Factorglass": lambda: list(
                    pool.map(
                        lambda one: fitness(evaluate([one], ground.panel, ground.rows)[0], target), formulas
                    )
                ),
                "qweave, then the same fitness": lambda: list(
                    pool.map(scored, with_qweave(formulas, table).drop("date", "code"))
                ),
            },
            repeats,
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--formulas", type=int, default=30)
    parser.add_argument("--years", type=int, default=6, help="from 2010 on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mining", action="store_true", help="time one year's full mining instead")
    options = parser.parse_args()
    folder = options.data / "ashare"
    bars = pl.read_parquet([folder / "bars" / f"{2010 + year}.parquet" for year in range(options.years)])
    bars = bars.sort("code", "date")
    inputs = {
        "bars": bars,
        **{name: pl.read_parquet(folder / f"{name}.parquet") for name in ("industry", "stocks")},
    }
    if options.mining:
        pools = []
        compare(
            "One year's mining", {"Factorglass": lambda: pools.append(mine(Market(inputs)))}, 1, warm_up=False
        )
        print(*pools[0], sep="\n")
        return
    drawn = [name for name in OPERATORS if not name.startswith("ts_arg")]
    breeder = Breeder(Random(options.seed), TERMINALS, MiningSettings(), drawn)
    formulas = list(dict.fromkeys(breeder.drawn() for _ in range(options.formulas)))
    table, library = compute(TERMINALS, bars).fill_null(math.nan), compiled_by_kunquant(formulas)
    check_agreement(formulas, bars, library)
    compare(
        f"{len(formulas)} formulas on {bars.height:,} bars, {THREADS} threads",
        {
            "Factorglass": partial(compute, [formula.text for formula in formulas], bars),
            "qweave": partial(with_qweave, formulas, table),
            "KunQuant, compiled beforehand": partial(with_kunquant, formulas, table, library),
            "KunQuant, with its compilation": partial(with_kunquant, formulas, table),
        },
        options.repeats,
    )
    compare_fitness(formulas, Market(inputs), table, options.repeats)


if __name__ == "__main__":
    main()
