"""Which formulas enter the pool: fit enough, still so on the held-back dates, and no near copy."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Floats
from factorglass.formulas.parser import parse
from factorglass.kernels.cross_section import average_ranks, row_correlation
from factorglass.mining.fitness import Fitness, fitness, formula_ranks
from factorglass.mining.ground import Ground
from factorglass.mining.settings import Kind

_LAYERS = 10
_RANKED_AT_ONCE = 8


@dataclass(frozen=True)
class Mined:
    """An admitted formula. Every figure is against its round's target."""

    formula: str
    sign: int
    """The sign of its RankIC on the searched dates."""
    kind: Kind
    round: int
    """Counted from 1."""
    fitness: float
    """On the searched dates: RankIC times `sign` if linear, otherwise mutual information."""
    held_back_fitness: float
    rank_ic: float
    """Of the formula as written, without `sign`."""
    held_back_rank_ic: float


def admitted(
    ground: Ground,
    target: Floats,
    scores: Mapping[str, Fitness],
    pool: Sequence[Mined],
    number: int,
    threads: int = 1,
) -> list[Mined]:
    """The formulas that round `number` adds to `pool`: the fittest first, kind by kind."""
    settings = ground.settings
    added: list[Mined] = []
    members = list(formula_ranks(ground, [member.formula for member in pool]))
    for kind in dict.fromkeys(settings.kinds):
        quota = len(added) + settings.admit_per_round
        for text, ranks in _ranked(ground, _shortlist(ground, scores, kind), threads):
            seen, later = scores[text], fitness(ranks[ground.held_back], target[ground.held_back])
            sign = -1 if seen.rank_ic < 0 else 1
            held = sign * later.rank_ic if kind == "linear" else later.information
            if held <= settings.threshold(kind):
                continue
            forecast = sign * ranks if kind == "linear" else _layer_means(ground, ranks, target)
            if _beats_chance(ground, forecast, target) and not _is_copy(
                ranks, members, settings.most_correlation
            ):
                added.append(
                    Mined(text, sign, kind, number, seen.of(kind), held, seen.rank_ic, later.rank_ic)
                )
                members.append(ranks.copy())
            if len(added) == quota:
                break
    return added


def _shortlist(ground: Ground, scores: Mapping[str, Fitness], kind: Kind) -> list[str]:
    settings = ground.settings
    passing = [text for text, score in scores.items() if score.of(kind) > settings.threshold(kind)]
    passing.sort(key=lambda text: (settings.parsimony * parse(text).size - scores[text].of(kind), text))
    # Formulas that tie exactly rank the stocks alike, and the shortest stands for them all.
    distinct: dict[float, str] = {}
    for text in passing:
        distinct.setdefault(abs(scores[text].rank_ic), text)
    return list(distinct.values())[: settings.shortlist]


def _ranked(ground: Ground, formulas: Sequence[str], threads: int) -> Iterator[tuple[str, Floats]]:
    """Each formula with its ranks, computed a few at a time, since the caller may stop early."""
    batches = [
        formulas[first : first + _RANKED_AT_ONCE] for first in range(0, len(formulas), _RANKED_AT_ONCE)
    ]
    with ThreadPoolExecutor(threads) as workers:
        for first in range(0, len(batches), threads):
            some = batches[first : first + threads]
            for batch, ranks in zip(some, workers.map(formula_ranks, [ground] * threads, some), strict=True):
                yield from zip(batch, ranks, strict=True)


def _layer_means(ground: Ground, ranks: Floats, target: Floats) -> Floats:
    """For each cell, the mean target of its layer of the factor on the searched dates.

    Mutual information also rewards a factor that foretells only how widely returns scatter. That this shape
    holds later shows that it foretells their level.
    """
    layers = np.nan_to_num(np.ceil(ranks * _LAYERS)).astype(np.int64)
    seen, shares = layers[ground.searched], average_ranks(target[ground.searched], as_share=True) - 0.5
    totals = np.bincount(seen[seen > 0], shares[seen > 0], _LAYERS + 1)
    means = totals / np.maximum(np.bincount(seen.ravel(), minlength=_LAYERS + 1), 1)
    return np.where(layers > 0, means[layers], np.nan)


def _beats_chance(ground: Ground, forecast: Floats, target: Floats) -> bool:
    later = fitness(forecast[ground.held_back], target[ground.held_back])
    return later.rank_ic > ground.settings.least_z * later.standard_error


def _is_copy(ranks: Floats, members: Sequence[Floats], limit: float) -> bool:
    def likeness(member: Floats, dates: slice = slice(None)) -> float:
        correlations = row_correlation(ranks[dates], member[dates])
        return abs(np.nansum(correlations)) / max(int(np.isfinite(correlations).sum()), 1)

    # Trying the likeliest original first spares most of the full comparisons.
    likeliest = sorted(members, key=lambda member: -likeness(member, slice(-2, None)))
    return any(likeness(member) >= limit for member in likeliest)
