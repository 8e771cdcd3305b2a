"""The models behind a published date, and the explanation of its forecast."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from factorglass.errors import StoreError, nearest
from factorglass.fitting.explanation_tables import averaged_models, shap_table
from factorglass.fitting.settings import SECTOR
from factorglass.models.model import Blend, Model, SectorEffects
from factorglass.models.sample import Sample
from factorglass.models.saving import ModelSet
from factorglass.samples.frames import as_sample
from factorglass.store.reader import Published
from factorglass.trees.predictor import Predictor


def published_fits(study: Published, day: date, *, hindsight: bool = False) -> list[ModelSet]:
    """The fits whose mean scored `day`, or with `hindsight` the one that was fitted to it."""
    fits = [fit for fit in ([study.fitted_models(day)] if hindsight else study.forecast_models(day)) if fit]
    if not fits:
        raise StoreError(f"{study.manifest.name!r} has no {'fit' if hindsight else 'forecast'} for {day}.")
    if any(fit.rules for fit in fits):
        sample = as_sample(study.table("features", [day]).collect(), fits[0].features)
        return [fit.on_date(sample) for fit in fits]
    return fits


def published_model(
    study: Published, day: date, model: str, *, hindsight: bool = False
) -> tuple[Model | Blend, pl.DataFrame, Sample]:
    """The model that scored `day`, or with `hindsight` the one fitted to it; and its rows and inputs."""
    fits = published_fits(study, day, hindsight=hindsight)
    rows = study.table("features", [day]).collect()
    return merged(_named(study, fits, model)), rows, as_sample(rows, fits[0].features)


def forecast_shap(study: Published, day: date, model: str) -> pl.DataFrame:
    """Rows like those of `shap` that sum to the date's scores. A daily study's own table has none."""
    return published_shap(study, day, model, hindsight=False)


def published_shap(study: Published, day: date, model: str, *, hindsight: bool) -> pl.DataFrame:
    """A date's rows of `shap` where that table holds them; otherwise the same, from the saved models."""
    if hindsight == (study.manifest.recipe["windows"]["kind"] == "daily") and study.has("shap"):
        stored = study.table("shap", [day]).filter(model=model).collect()
        if len(stored):
            return stored
    scorer, rows, sample = published_model(study, day, model, hindsight=hindsight)
    return shap_table(rows, sample, {model: scorer}, SECTOR in study.manifest.factors)[0]


def forecast_history(
    study: Published, days: Sequence[date], model: str, codes: Sequence[str], factors: Sequence[str]
) -> pl.DataFrame:
    """date, code, contribution: what `factors` together added to a few stocks' forecasts on many dates.

    Each fit is run once, on all the rows that it scored. Every one of `days` must have a forecast.
    """
    rows = study.table("features", days).filter(pl.col("code").is_in(list(codes))).collect()
    scored: dict[ModelSet, list[int]] = defaultdict(list)
    shares, total = np.zeros(len(rows)), np.zeros(len(rows))
    for day, places in rows.with_row_index().group_by("date").agg("index").sort("date").iter_rows():
        fits = published_fits(study, day)
        shares[places] = 1 / len(fits)
        for fit in fits:
            scored[fit] += places
    samples = {features: as_sample(rows, features) for features in {fit.features for fit in scored}}
    for fit, places in scored.items():
        values, _ = _named(study, [fit], model).contributions(samples[fit.features].take(np.array(places)))
        total[places] += values[:, [name in factors for name in (*fit.features, SECTOR)]].sum(axis=1)
    return rows.select("date", "code").with_columns(contribution=total * shares)


def merged(model: Model | Blend) -> Model | Blend:
    """A blend as one model with the same margins and SHAP values, so that every explainer can read it.

    It stays a blend if a member's inputs are decorrelated, since the others read different values.
    """
    members, weights = zip(*_members(model, 1.0), strict=True)
    if isinstance(model, Model) or any(member.input_fit for member in members):
        return model
    dummies = sorted({name for member in members for name in member.dummies})
    width = members[0].predictor.n_features - len(members[0].dummies)
    column = {name: width + at for at, name in enumerate(dummies)}
    predictors = [
        member.predictor.widened(
            np.array([*range(width), *map(column.get, member.dummies)]), width + len(dummies)
        )
        for member in members
    ]
    predictor = replace(Predictor.weighted_sum(predictors, weights), link=model.link)
    return Model(predictor, tuple(dummies), _summed([member.effects for member in members], weights))


def _members(model: Model | Blend, weight: float) -> Iterator[tuple[Model, float]]:
    if isinstance(model, Model):
        yield model, weight
    else:
        for member, share in zip(model.members, model.weights, strict=True):
            yield from _members(member, weight * share)


def _summed(effects: Sequence[SectorEffects], weights: Sequence[float]) -> SectorEffects:
    values: dict[str, float] = defaultdict(float)
    for one, weight in zip(effects, weights, strict=True):
        for name, value in zip(one.names, one.values.tolist(), strict=True):
            values[name] += weight * value
    mean = float(np.dot([one.mean for one in effects], weights))
    return SectorEffects(tuple(values), np.array(list(values.values())), mean)


def _named(study: Published, fits: Sequence[ModelSet], model: str) -> Model | Blend:
    models = averaged_models(fits, study.manifest.recipe["blend"])
    if model not in models:
        raise StoreError(f"{study.manifest.name!r} has no model {model!r}. {nearest(model, models)}")
    return models[model]
