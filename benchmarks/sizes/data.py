"""The simulated input in the shapes that functions take. Each part is loaded when first asked for."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.sizes.size import Size
from factorglass.arrays import Floats, Floats32

LABEL = "forward_return"


@dataclass
class Data:
    size: Size
    folder: Path
    store: Path
    """Holds the study `daily`, for the functions that ask for it."""

    @cached_property
    def files(self) -> list[Path]:
        folders = ["market", *["supplied"] * (not self.size.as_shipped)]
        return [path for folder in folders for path in sorted((self.folder / folder).iterdir())]

    @cached_property
    def tables(self) -> dict[str, pl.LazyFrame]:
        return {path.stem: pl.scan_parquet(path) for path in (self.folder / "market").iterdir()}

    @cached_property
    def days(self) -> list[date]:
        """All of them, or on a small input the scored ones."""
        days = self.tables["index"].select(pl.col("date").unique().sort()).collect().to_series().to_list()
        return days[-self.size.scored :] if self.size.as_shipped else days

    @cached_property
    def bars(self) -> pl.DataFrame:
        return self.tables["bars"].filter(pl.col("date") >= self.days[0]).collect()

    @cached_property
    def supplied(self) -> pl.LazyFrame:
        """The labelled month ends."""
        return pl.scan_parquet(self.folder / "supplied/exposures.parquet").drop_nulls(LABEL)

    @cached_property
    def factors(self) -> list[str]:
        return [name for name in self.supplied.collect_schema() if name not in ("date", "code", LABEL)]

    def last(self, dates: int) -> pl.LazyFrame:
        return self.supplied.tail(dates * self.size.stocks)

    @cached_property
    def panel(self) -> pl.DataFrame:
        """A month end for each of `days` at most, with all that an evaluation can use."""
        return (
            self.last(len(self.days))
            .with_columns(
                label=LABEL,
                holding_return=LABEL,
                level1=(pl.col("code").hash() % 30).cast(pl.String),
                log_size=(pl.col("code").hash(1) % 1000) / 200 + 20,
            )
            .collect()
        )

    def matrix(self, dates: int | None = None) -> tuple[Floats32, Floats]:
        rows = self.last(dates or len(self.days))
        X = rows.select(pl.col(self.factors).cast(pl.Float32)).collect().to_numpy()
        return X, rows.select(LABEL).collect().to_series().to_numpy()

    @cached_property
    def model(self) -> Any:
        """100 trees of depth 6."""
        import xgboost

        model = xgboost.XGBRegressor()
        model.load_model(self.folder / "model.ubj")
        return model

    @cached_property
    def scores(self) -> pl.DataFrame:
        """For every bar: a part that stays with the stock, and some noise."""
        keys = self.tables["bars"].select("date", "code").filter(pl.col("date") >= self.days[0]).collect()
        noise = pl.Series(np.random.default_rng(0).normal(0, 0.1, len(keys)))
        return keys.with_columns(score=(pl.col("code").hash() % 1000) / 1000 + noise)
