"""What was decided at each rebalance, as the tables `rebalances`, `weights` and `active_exposures`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.market.market import Market
from factorglass.portfolio.benchmark import Benchmark
from factorglass.portfolio.construction import Candidates
from factorglass.portfolio.results import SCHEMAS, conform, stack


@dataclass(frozen=True)
class Rebalance:
    day: np.datetime64
    outcome: str
    benchmark: Benchmark | None = None
    stocks: Ints | None = None
    """The market's column of each candidate."""
    candidates: Candidates | None = None
    weights: Floats | None = None
    """The candidates' targets; None if the portfolio was left as it was."""
    limits: Mapping[str, float | str | None] = field(default_factory=dict)


def rebalance_tables(rebalances: Sequence[Rebalance], market: Market) -> dict[str, pl.DataFrame]:
    records, weights, exposures = [], [], []
    for rebalance in rebalances:
        record = {"date": rebalance.day.item(), "outcome": rebalance.outcome, **rebalance.limits}
        if (benchmark := rebalance.benchmark) is not None:
            record |= {"snapshot": benchmark.snapshot, "missing_members": benchmark.missing_members}
        candidates, targets, stocks = rebalance.candidates, rebalance.weights, rebalance.stocks
        if candidates is not None and targets is not None and stocks is not None:
            record |= _measures(candidates, targets)
            weights.append(_weights(rebalance.day, stocks, candidates, targets))
            exposures.append(_exposures(rebalance.day, candidates, targets))
        records.append(record)
    return {
        "weights": conform("weights", with_codes(stack(weights), market)),
        "rebalances": conform("rebalances", pl.DataFrame(records, schema=SCHEMAS["rebalances"])),
        "active_exposures": conform("active_exposures", stack(exposures)),
    }


def with_codes(frame: pl.DataFrame, market: Market) -> pl.DataFrame:
    """`frame` with the `code` of each market column in `stock`."""
    return frame if frame.is_empty() else frame.with_columns(code=market.codes.gather(frame["stock"]))


def _measures(candidates: Candidates, targets: Floats) -> dict[str, Any]:
    active, scored = targets - candidates.benchmark, ~np.isnan(candidates.scores)
    return {
        "stocks": np.count_nonzero(targets),
        "expected_score": targets[scored] @ candidates.scores[scored],
        "gross": np.abs(targets).sum(),
        "squared_weight": targets @ targets,
        "squared_active_weight": active @ active,
        "deviation": np.abs(active).max(),
        "turnover": np.maximum(candidates.held - targets, 0).sum(),
        "unscored_benchmark": candidates.benchmark[~scored].sum(),
    }


def _weights(day: np.datetime64, stocks: Ints, candidates: Candidates, targets: Floats) -> dict[str, Any]:
    columns = {"weight": targets, "benchmark": candidates.benchmark, "held": candidates.held}
    shown = np.any(list(columns.values()), axis=0)
    rows = {name: values[shown] for name, values in (columns | {"score": candidates.scores}).items()}
    return rows | {"stock": stocks[shown], "date": np.full(shown.sum(), day)}


def _exposures(day: np.datetime64, candidates: Candidates, targets: Floats) -> dict[str, Any]:
    exposures = candidates.exposures
    benchmark = exposures.of(candidates.benchmark)
    return {
        "date": np.full(len(benchmark), day),
        "kind": ["sector"] * len(exposures.sector_names) + ["style"] * len(exposures.style_names),
        "name": exposures.sector_names + exposures.style_names,
        "benchmark": benchmark,
        "active": exposures.of(targets) - benchmark,
        "held_active": exposures.of(candidates.held) - benchmark,
    }
