"""One year's search as jobs: a generation's formulas are scored in batches, and a step breeds the next."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from threading import Lock

import numpy as np
import orjson

from configs.recipe import MINED_PREFIX
from factorglass.arrays import Floats
from factorglass.mining.fitness import Fitness, score_formulas
from factorglass.mining.ground import Ground, mining_market, prepare
from factorglass.mining.pool import pool_table
from factorglass.mining.search import SearchState, advance, pending
from factorglass.mining.settings import MiningSettings
from factorglass.mining.targets import round_target
from factorglass.store.manifest import Artifact, StoredFile
from factorglass.store.store import Store
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan
from tasks.prefect_task import stored_task

_TABLES_READ = ("bars", "calendar", "stocks", "industry")
# Enough work to outweigh a task's overhead, and still several tasks to a generation.
_FORMULAS_IN_A_JOB = 128


@dataclass(frozen=True)
class Search:
    key: str
    """The identity of its settings and of the inputs known on `day`."""
    day: date
    settings: MiningSettings


@dataclass(frozen=True)
class FitnessJob(Job):
    search: Search
    target: StoredFile
    formulas: tuple[str, ...]


@dataclass(frozen=True)
class StepJob(Job):
    """Makes `state`, the formulas `pending` in it and their `target`; the last step, `state` and `mined`."""

    search: Search
    previous: Artifact | None = None
    scores: tuple[StoredFile, ...] = ()


def search_on(plan: Plan, day: date, settings: MiningSettings) -> Search:
    seeded = replace(settings, seed=(settings.seed + plan.study.recipe.seed) % 2**63)
    return Search(identity("search", seeded, day, plan.known.digest(day, _TABLES_READ)), day, seeded)


def first_step(search: Search) -> StepJob:
    return StepJob(identity(search.key, "first step"), f"{search.day.year} start", search)


def generation_jobs(store: Store, search: Search, step: Artifact) -> list[FitnessJob]:
    """The scoring of the formulas that a step left pending."""
    formulas, label = orjson.loads(store.path(step["pending"]).read_bytes()), _label(store, search, step)
    batches = [
        tuple(formulas[first : first + _FORMULAS_IN_A_JOB])
        for first in range(0, len(formulas), _FORMULAS_IN_A_JOB)
    ]
    target = step["target"]
    return [
        FitnessJob(identity(search.key, target.sha256, batch), f"{label} batch {n}", search, target, batch)
        for n, batch in enumerate(batches, 1)
    ]


def next_step(store: Store, search: Search, step: Artifact, scored: Sequence[Artifact]) -> StepJob:
    scores = tuple(artifact["scores"] for artifact in scored)
    key = identity(search.key, [file.sha256 for file in (step["state"], *scores)])
    return StepJob(key, _label(store, search, step), search, step, scores)


def _label(store: Store, search: Search, step: Artifact) -> str:
    state = _state(store, step)
    return f"{search.day.year} round {state.round} generation {state.generation}"


def _state(store: Store, step: Artifact) -> SearchState:
    return SearchState.from_json(store.path(step["state"]).read_bytes())


_grounds: dict[str, Ground] = {}
_loading = Lock()


def _ground(context: Context, search: Search) -> Ground:
    """Years of bars take seconds to load and much memory, so a process's tasks share one search's."""
    with _loading:
        if search.key not in _grounds:
            _grounds.clear()
            market = mining_market(context.inputs(), search.day, search.settings)
            _grounds[search.key] = prepare(market, search.settings)
        return _grounds[search.key]


def release_ground() -> None:
    with _loading:
        _grounds.clear()


def _target(store: Store, file: StoredFile) -> Floats:
    return np.load(store.path(file), allow_pickle=False)


def _score(context: Context, job: FitnessJob) -> Artifact:
    scores = score_formulas(_ground(context, job.search), _target(context.store, job.target), job.formulas)
    return {"scores": context.store.put(orjson.dumps(scores, default=list), "json")}


def _advanced(store: Store, ground: Ground, job: StepJob) -> SearchState:
    if job.previous is None:
        return SearchState()
    scores = {
        formula: Fitness(*score)
        for file in job.scores
        for formula, score in orjson.loads(store.path(file).read_bytes()).items()
    }
    return advance(ground, _target(store, job.previous["target"]), _state(store, job.previous), scores)


def _step(context: Context, job: StepJob) -> Artifact:
    store, ground, day = context.store, _ground(context, job.search), job.search.day
    state = _advanced(store, ground, job)
    made = {"state": store.put(state.to_json(), "json")}
    if state.finished:
        return made | context.save({"mined": pool_table(state.pool, day, MINED_PREFIX)}, day)
    made["pending"] = store.put(orjson.dumps(pending(ground, state)), "json")
    if job.previous and state.generation > 1:
        return made | {"target": job.previous["target"]}
    buffer = io.BytesIO()
    np.save(buffer, round_target(ground, state.formulas))
    return made | {"target": store.put(buffer.getvalue(), "npy")}


@stored_task(name="fitness")
def score_generation(context: Context, jobs: Sequence[FitnessJob]) -> list[Path]:
    return complete(context, jobs, lambda job: _score(context, job))


@stored_task(name="search")
def step_search(context: Context, jobs: Sequence[StepJob]) -> list[Path]:
    return complete(context, jobs, lambda job: _step(context, job))
