"""A published study as a person asks about it: by date, stock, model and factor, with units."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import polars as pl

from factorglass.arrays import Floats
from factorglass.errors import SettingsError, StoreError, nearest
from factorglass.evaluation.recipe import is_daily, main_model
from factorglass.figures import units
from factorglass.figures.glossary import Glossary
from factorglass.readers.codes import normalise_code
from factorglass.store.manifest import INPUTS, Manifest
from factorglass.store.reader import Published, StoreReader, load_models
from factorglass.store.snapshots import input_tables
from factorglass.store.store import Store
from factorglass.trees.predictor import logistic

if TYPE_CHECKING:
    from factorglass.inspection.explained import ExplainedDate
    from factorglass.models.saving import ModelSet

UNCLASSIFIED = "unclassified"
_MODEL_BYTES_KEPT = 100_000_000
HISTORY_DATES = 31
"""How many neighbouring dates' forecasts are explained together."""
_DATES_SEARCHED = 120


def open_study(store: str | os.PathLike[str], name: str, version: int | None = None) -> Study:
    """The latest version of a study, or the one named."""
    published = StoreReader(store).published(name, version)
    if not published.has("shap"):
        raise StoreError(f"{name!r} has no fitted model to explain.")
    return Study(published.store, published.manifest)


class Study(Published):
    """Keeps the models and the explained dates that it read last."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        super().__init__(store, manifest)
        self.name, self.glossary = manifest.name, Glossary.of(self)
        self.is_daily = is_daily(self)
        self.forecast_dates = [day for day, record in manifest.dates.items() if record.forecast]
        self.dates = [day for day, record in manifest.dates.items() if record.forecast or record.fit]
        file = list(manifest.models.values())[-1]
        needed = HISTORY_DATES + manifest.recipe["windows"]["average"]
        self.fits_kept: int = max(needed, _MODEL_BYTES_KEPT // store.path(file).stat().st_size)
        self._load = lru_cache(self.fits_kept)(partial(load_models, store))
        self._explained = lru_cache(8)(self._explain)

    def forecast_models(self, day: date) -> list[ModelSet]:
        return [self._load(self.manifest.models[entry]) for entry in self.manifest.dates[day].forecast]

    def fitted_models(self, day: date) -> ModelSet | None:
        entry = self.manifest.dates[day].fit
        return self._load(self.manifest.models[entry]) if entry else None

    def explain(self, day: date | str, model: str | None = None, *, hindsight: bool = False) -> ExplainedDate:
        """The date's forecast, or with `hindsight` a daily study's fit to the return that followed."""
        day = self.find_date(day)
        if hindsight and not self.is_daily:
            raise SettingsError(f"{self.name!r} has rolling windows, so it has no hindsight fit.")
        usable = self.fit_dates if hindsight else self.forecast_dates
        if day not in usable:
            what = "fit" if hindsight else "forecast"
            raise SettingsError(f"{self.name!r} has no {what} for {day}. {nearest_dates(day, usable)}")
        return self._explained(day, self.find_model(model), hindsight)

    def _explain(self, day: date, model: str, hindsight: bool) -> ExplainedDate:
        from factorglass.inspection.explained import ExplainedDate

        return ExplainedDate(self, day, model, hindsight)

    @cached_property
    def fit_dates(self) -> list[date]:
        return [day for day, record in self.manifest.dates.items() if record.fit]

    @cached_property
    def models(self) -> list[str]:
        table = "scores" if self.has("scores") else "fitted"
        rows = self.table(table, [self.manifest.tables[table][-1].date or self.dates[-1]])
        return rows.select(pl.col("model").unique(maintain_order=True)).collect()["model"].to_list()

    @cached_property
    def inputs(self) -> dict[str, pl.LazyFrame]:
        """The snapshot that this version was made from."""
        return input_tables(self.store, self.store.manifest(INPUTS, self.manifest.inputs_version))

    @cached_property
    def stock_names(self) -> dict[str, str]:
        if "stocks" not in self.inputs or "name" not in self.inputs["stocks"].collect_schema():
            return {}
        return dict(self.inputs["stocks"].select("code", "name").drop_nulls().collect().iter_rows())

    def label(self, code: str) -> str:
        """The code, and the stock's name where the inputs have one."""
        return f"{code} {self.stock_names.get(code, '')}".rstrip()

    def find_date(self, day: date | str) -> date:
        try:
            found = date.fromisoformat(str(day)[:10])
        except ValueError:
            example = self.dates[-1]
            raise SettingsError(f"{day!r} is no date. Write it year first, such as {example}.") from None
        if found not in self.dates:
            raise SettingsError(f"{self.name!r} has no date {found}. {nearest_dates(found, self.dates)}")
        return found

    def find_model(self, model: str | None) -> str:
        """With no name, the blend or else the recipe's last model."""
        if not model:
            return main_model(self)
        if model not in self.models:
            raise SettingsError(f"{self.name!r} has no model {model!r}. {nearest(model, self.models)}")
        return model

    def find_stock(self, text: str, codes: Sequence[str], day: date) -> str:
        """The one of `codes`, the stocks of `day`, that `text` names or spells in any vendor's way."""
        if text in codes:
            return text
        wanted = normalise_code(text) or text
        named = (code for code in codes if self.stock_names.get(code) == text.strip())
        if code := wanted if wanted in codes else next(named, None):
            return code
        nearby = sorted(self.dates, key=lambda other: abs(other - day))[:_DATES_SEARCHED]
        present = self.table("features", nearby).filter(code=wanted).select("date").collect()["date"]
        if len(present):
            where = f"isn't among the stocks of {day}; it may not have traded"
            raise SettingsError(f"{self.label(wanted)} {where}. {nearest_dates(day, present)}")
        names = [self.stock_names[code] for code in codes if code in self.stock_names]
        known = names if names and not any(map(str.isdigit, wanted[:1])) else codes
        raise SettingsError(f"There is no stock {text!r} on {day}. {nearest(wanted, known)}")

    def outcomes(self, days: Sequence[date], model: str) -> pl.DataFrame:
        """The dates' stocks in stored order: date, code, sector, level2, and if known forecast, realised."""
        keys, sector = ["date", "code"], pl.col("level1").fill_null(UNCLASSIFIED)
        rows = self.table("features", days).select(*keys, "level2", sector=sector)
        for table, column, name in (("scores", "score", "forecast"), ("labels", "label", "realised")):
            if not self.has(table):
                rows = rows.with_columns(pl.lit(None, pl.Float64).alias(name))
                continue
            known = self.table(table, days)
            known = known.filter(model=model) if table == "scores" else known
            rows = rows.join(known.select(*keys, **{name: column}), keys, "left", maintain_order="left")
        return rows.collect()

    @cached_property
    def return_unit(self) -> str:
        """Of the labels."""
        return units.label_unit(self)

    def unit(self, model: str) -> str:
        """Of a model's contributions."""
        return units.shap_unit(self, model)

    def output(self, model: str, margins: Floats) -> Floats:
        """The scores that sums of SHAP values stand for."""
        return logistic(margins) if units.classifies(self, model) else margins

    def output_unit(self, model: str) -> str:
        """Of a model's scores."""
        return units.score_unit(self, model)


def nearest_dates(day: date, known: Iterable[date]) -> str:
    """A sentence that lists the known dates closest to `day`, to end a message with."""
    close = sorted(sorted(known, key=lambda other: abs(other - day))[:5])
    return f"Nearest: {', '.join(map(str, close))}." if close else "There are none."
