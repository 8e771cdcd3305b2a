"""How simulated data says that it is simulated."""

import polars as pl

from factorglass.market.tables import Inputs, available_columns

MARK = "Simulated"
FACTOR_PREFIX = "simulated_"
FILE_METADATA = {"factorglass.simulated": "Simulated data: no real company, price or report."}


def is_simulated(inputs: Inputs) -> bool:
    """Whether any stock's name, or any of the user's factors, comes from the simulator."""
    columns = available_columns(inputs)
    if any(column.startswith(f"exposures.{FACTOR_PREFIX}") for column in columns):
        return True
    if "stocks.name" not in columns:
        return False
    return inputs["stocks"].lazy().select(pl.col("name").str.starts_with(MARK).any()).collect().item()
