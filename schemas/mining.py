"""The contract of the table that mining publishes."""

import polars as pl

from factorglass.mining.pool import POOL_COLUMNS
from schemas.artifact_contract import Contract

MINING_CONTRACTS = (
    Contract(
        "mined",
        "The formulas that each year's search admitted, by its mining date. A factor is the percentile of "
        "`sign` times `formula`. Fitness is on the searched dates and on the later, held-back ones.",
        POOL_COLUMNS,
        ("date", "factor"),
        rules={
            "`sign` is 1 or -1": pl.col("sign").is_in([1, -1]),
            "`kind` is linear or nonlinear": pl.col("kind").is_in(["linear", "nonlinear"]),
        },
    ),
)
