"""The commands to time. Each starts from a copy of the store that an earlier one left."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from benchmarks.sizes.size import Size
from deployments.local_server import HOST, free_port

_SUPPLIED = {"factors": ["supplied"]}
_UNTUNED: dict[str, Any] = {"grid": {}}
ONE_MODEL: dict[str, dict[str, Any]] = {
    "daily": {"models": {"lightgbm": None}},  # XGBoost, and the ridge that it starts from
    "daily-plain": {"models": {"linear": None, "lightgbm": None}},
    "rolling": _SUPPLIED | {"models": {"linear": None}},
    "monthly-xgboost": _SUPPLIED | {"models": {"xgboost": _UNTUNED}},
    "selection": _SUPPLIED | {"models": {"logistic-6m": None, "xgboost-6m": None}},
    "mining": {
        "mining": {"rounds": 1, "generations": 2, "population": 200, "shortlist": 100},
        "models": {"forest": None, "xgboost": {"factors": ["*"]}},
    },
    "analyst": {
        "sampling": 5,
        "models": {"linear": None, "lightgbm": {"grid": {"max_depth": [3], "learning_rate": [0.1]}}},
        "portfolios": [{"kind": "long-short", "model": "lightgbm", "with_base": True, "average_days": 20}],
    },
}
"""What each shipped recipe becomes on an input that isn't run as shipped."""
_DAILY = ("daily", "daily-plain")
_YEARS_FOR_WHOLE_WINDOWS = 7
_ON_LEAP_DAYS = "0 0 29 2 *"


@dataclass(frozen=True)
class Command:
    arguments: tuple[str | Path, ...]
    """`STORE` stands for its own store."""
    after: str | None = None
    """The command whose store it starts from."""
    floor: str | None = None
    status: int = 0
    until: Callable[[], bool] | None = None


def _write_recipe(name: str, size: Size, daily_factors: dict[str, Any], folder: Path) -> Path:
    settings: dict[str, Any] = {"extends": name}
    if not size.as_shipped:
        settings |= ONE_MODEL[name] | (daily_factors if name in _DAILY else {})
    if name not in _DAILY and size.years < _YEARS_FOR_WHOLE_WINDOWS:
        settings["windows"] = {"min_months": 18}
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(settings))
    return path


def _answers(port: int, path: str, body: dict[str, Any] | None = None) -> Callable[[], bool]:
    """Whether the server has something to say: a drawn screen, or a count of deployments above 0."""
    client = httpx.Client(base_url=f"http://{HOST}:{port}", trust_env=False, timeout=600)

    def ask() -> bool:
        try:
            reply = client.post(path, json=body)
        except httpx.TransportError:
            return False
        return reply.is_success and bool(reply.json())

    return ask


def commands(size: Size, inputs: Path, scratch: Path) -> dict[str, Command]:
    about = json.loads((inputs / "about.json").read_text())
    calendar, store = about["calendar"], ("--store", "STORE")
    runs = {
        name: ("run", _write_recipe(name, size, about["daily_factors"], scratch), *store)
        for name in ONE_MODEL
    }
    start = ("--start", calendar[-size.scored])
    data = [inputs / "market", *[inputs / "supplied"] * (not size.as_shipped)]
    page, daily = ("--output", scratch / "page.html"), "run daily"
    explorer, server = free_port(), free_port()
    first_screen = {
        "output": "screen.children",
        "outputs": {"id": "screen", "property": "children"},
        "inputs": [{"id": "address", "property": "search", "value": ""}],
    }
    schedules = (f"--{name}-cron={_ON_LEAP_DAYS}" for name in ("daily", "monthly", "yearly"))
    floors = {"daily-plain": "XGBoost's daily fits", "monthly-xgboost": "one XGBoost fit on 72 months"}
    return {
        "--help": Command(("--help",)),
        "run, a mistyped setting": Command(("run", "daily", *store, "--set", "label.horizn=5"), status=2),
        "demo": Command(("demo", *store)),
        "ingest": Command(("ingest", *data, *store), floor="Polars reads and writes the files"),
        daily: Command((*runs["daily"], *start), "ingest"),
        "run daily, unchanged": Command((*runs["daily"], *start), daily, "importing Prefect"),
        "run daily, one more day": Command(
            (*runs["daily"], "--data", inputs / "next-day", "--append"), daily
        ),
        "run daily, other averaging": Command(
            (*runs["daily"], *start, "--name", "other", "--set", "windows.average=2"), daily
        ),
        "status": Command(("status", *store), daily),
        "verify": Command(("verify", *store), daily, "SHA-256 of the store"),
        "report": Command(("report", "daily", *store, *page), daily),
        "compare": Command(("compare", "daily", "other", *store, *page), "run daily, other averaging"),
        "explain": Command(("explain", "daily", *store, "--date", calendar[-1], *page), daily),
        "explore": Command(
            ("explore", *store, f"--port={explorer}"),
            daily,
            until=_answers(explorer, "/_dash-update-component", first_screen),
        ),
        "serve": Command(
            ("serve", *store, f"--port={server}", *schedules),
            daily,
            until=_answers(server, "/api/deployments/count"),
        ),
        "clean": Command(("clean", *store, "--keep", "1"), "run daily, one more day"),
        **{
            f"run {name}": Command((*line, *start), "ingest", floors.get(name))
            for name, line in runs.items()
            if name != "daily"
        },
    }
