"""The search as pure steps from one state to the next, so that it can be saved, resumed and fanned out.

ground, state = prepare(market, settings), SearchState()
while not state.finished:
    target = round_target(ground, state.formulas)      # the same for a whole round
    scores = score_formulas(ground, target, pending(ground, state))   # in any batches, anywhere
    state = advance(ground, target, state, scores)
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from random import Random

import orjson
import polars as pl

from factorglass.arrays import Floats
from factorglass.formulas.parser import parse
from factorglass.market.market import Market
from factorglass.mining.admission import Mined, admitted
from factorglass.mining.breeding import Breeder
from factorglass.mining.fitness import BATCH, Fitness, score_formulas
from factorglass.mining.ground import Ground, prepare
from factorglass.mining.settings import Kind, MiningSettings
from factorglass.mining.targets import round_target


@dataclass(frozen=True)
class SearchState:
    """All that a search remembers. Random draws follow from the seed, the mining date and these counters."""

    round: int = 1
    generation: int = 1
    populations: dict[Kind, list[str]] = field(default_factory=dict)
    """Empty in a round's first generation, which is drawn at random."""
    scores: dict[str, Fitness] = field(default_factory=dict)
    """Of every formula met in this round."""
    pool: tuple[Mined, ...] = ()
    finished: bool = False

    @property
    def formulas(self) -> list[str]:
        return [member.formula for member in self.pool]

    def to_json(self) -> bytes:
        return orjson.dumps(asdict(self), default=list)

    @classmethod
    def from_json(cls, text: bytes | str) -> "SearchState":
        fields = orjson.loads(text)
        scores = {formula: Fitness(*score) for formula, score in fields["scores"].items()}
        return cls(**fields | {"scores": scores, "pool": tuple(Mined(**member) for member in fields["pool"])})


def _breeder(ground: Ground, state: SearchState, purpose: str) -> Breeder:
    seed = f"{ground.settings.seed} {ground.day} {state.round} {state.generation} {purpose}"
    return Breeder(Random(seed), list(ground.panel.terminals), ground.settings)


def _populations(ground: Ground, state: SearchState) -> dict[Kind, list[str]]:
    if state.populations:
        return state.populations
    breeder = _breeder(ground, state, "first")
    drawn = [breeder.drawn().text for _ in range(ground.settings.population)]
    return dict.fromkeys(ground.settings.kinds, drawn)


def pending(ground: Ground, state: SearchState) -> list[str]:
    """The generation's formulas that have no score yet. Relatives are neighbours, so batches share parts."""
    formulas = {text for population in _populations(ground, state).values() for text in population}
    return sorted(formulas - state.scores.keys(), key=lambda text: (_heaviest_part(text), text))


def _heaviest_part(text: str) -> str:
    part = parse(text)
    while part.depth > 2:
        part = max(part.arguments, key=lambda argument: argument.size)
    return part.text


def advance(
    ground: Ground, target: Floats, state: SearchState, scores: Mapping[str, Fitness], threads: int = 1
) -> SearchState:
    """The state after one generation, given the scores of all that was `pending`.

    A round's last generation admits formulas to the pool. A round that admits none ends the search.
    """
    settings, known = ground.settings, dict(sorted({**state.scores, **scores}.items()))
    if state.generation == settings.generations:
        added = admitted(ground, target, known, state.pool, state.round, threads)
        finished = not added or state.round == settings.rounds
        return SearchState(state.round + 1, pool=(*state.pool, *added), finished=finished)
    populations = {}
    for kind, parents in _populations(ground, state).items():
        fitness = [known[text].of(kind) for text in parents]
        children = _breeder(ground, state, kind).next_generation([*map(parse, parents)], fitness)
        populations[kind] = [child.text for child in children]
    return replace(state, generation=state.generation + 1, populations=populations, scores=known)


def run_round(ground: Ground, state: SearchState, threads: int = 1) -> SearchState:
    """The state at the end of the current round; a finished state is returned as it is."""
    if state.finished:
        return state
    number, target = state.round, round_target(ground, state.formulas)
    with ThreadPoolExecutor(threads) as workers:
        while state.round == number:
            waiting = pending(ground, state)
            batches = (waiting[first : first + BATCH] for first in range(0, len(waiting), BATCH))
            parts = workers.map(partial(score_formulas, ground, target), batches)
            state = advance(ground, target, state, {k: v for part in parts for k, v in part.items()}, threads)
    return state


def mine(
    market: Market, settings: MiningSettings | None = None, *, threads: int | None = None
) -> list[Mined]:
    """The formulas that a whole search admits on the market's last day. `threads` doesn't change them."""
    ground, state = prepare(market, settings or MiningSettings()), SearchState()
    while not state.finished:
        state = run_round(ground, state, threads or pl.thread_pool_size())
    return list(state.pool)
