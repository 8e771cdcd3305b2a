"""Wall time and peak memory of every command and public function, each in a process of its own.

A command's memory is the sampled PSS of its process tree. A function's is its process's peak RSS, and its
time leaves out loading its arguments. "The panel" is the supplied factors at month ends. Run `small` first:
it compiles the kernels. Linux only.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from dataclasses import asdict, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.sizes.commands import commands
from benchmarks.sizes.functions import FUNCTIONS
from benchmarks.sizes.measure import Cost, measure
from benchmarks.sizes.size import SIZES, Size
from deployments.local_server import NO_TELEMETRY

_SECONDS_TO_PREPARE = 3600


class Sweep:
    """Its stores and logs stay in the folder's `last` until the next sweep."""

    def __init__(self, size: Size, folder: Path, limit: float) -> None:
        self.size, self.limit = size, limit
        self.inputs, self.scratch, home = size.inputs_in(folder), folder / "last", folder / "prefect"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(parents=True)
        if shutil.disk_usage(folder).free < size.disk_bytes:
            sys.exit(f"{folder} needs about {size.disk_bytes / 1e9:.0f} GB free. Lower --scored.")
        os.environ.pop("PREFECT_API_URL", None)
        os.environ.update(NO_TELEMETRY, PREFECT_HOME=str(home))
        if not (self.inputs / "about.json").exists():
            self._prepare("benchmarks.sizes.inputs", self.inputs, size.stocks, size.days, size.factors)
        if not home.exists():  # no timed run should pay for creating Prefect's database
            self._prepare("factorglass_cli", "demo", "--store", self.scratch / "warm-up")
        self.commands = commands(size, self.inputs, self.scratch)
        self._done: dict[str, Cost] = {}
        self._floors: dict[str, Cost] = {}

    def _prepare(self, *line: object) -> None:
        cost = measure(_python(*line), self.scratch / "preparing.log", _SECONDS_TO_PREPARE)
        if not cost.finished:
            sys.exit(f"{line[0]} failed: {cost.note}")

    def _path(self, name: str | None, suffix: str = "") -> Path:
        return self.scratch / ("-".join(re.findall(r"\w+", str(name))) + suffix)

    def _blocked(self, after: str | None) -> Cost | None:
        if after and not self.command(after).finished:
            return Cost(0, 0, f"not run, since `{after}` failed", finished=False)
        return None

    def command(self, name: str) -> Cost:
        if name not in self._done:
            self._done[name] = self._blocked(self.commands[name].after) or self._run(name)
        return self._done[name]

    def _run(self, name: str) -> Cost:
        command, store = self.commands[name], self._path(name)
        if command.after:  # a store never rewrites a file, so links make a copy
            shutil.copytree(self._path(command.after), store, copy_function=os.link)
        line = _python("factorglass_cli", *(store if one == "STORE" else one for one in command.arguments))
        return measure(line, self._path(name, ".log"), self.limit, status=command.status, until=command.until)

    def call(self, name: str, after: str | None) -> Cost:
        if blocked := self._blocked(after):
            return blocked
        given, log = (json.dumps(asdict(self.size)), self.inputs, self._path(after)), self._path(name, ".log")
        cost = measure(_python("benchmarks.sizes.call", name, *given), log, self.limit)
        return Cost(**json.loads(log.read_text().splitlines()[-1])) if cost.finished else cost

    def floor(self, name: str | None, after: str | None) -> str:
        if name is None:
            return ""
        if name not in self._floors:
            self._floors[name] = self.call(name, after)
        cost = self._floors[name]
        return f"{name}: " + (f"{cost.seconds:.3f} s, {cost.peak_mb:,.0f} MB" if cost.finished else cost.note)


def _python(*line: object) -> list[str]:
    return [sys.executable, "-m", *map(str, line)]


def _print_row(name: str, cost: Cost, floor: str, given: str = "") -> None:
    note = "; ".join(filter(None, (given, cost.note if cost.finished else f"**{cost.note}**")))
    figures = f"{cost.seconds:.3f} | {cost.peak_mb:,.0f}"
    print(f"| `{name}` | {figures} | {floor} | {note.replace('|', '/')} |", flush=True)


def _print_heading(kind: str) -> None:
    print(f"\n| {kind} | Wall, s | Peak, MB | Floor | Notes |\n|---|---|---|---|---|", flush=True)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizes", description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="small")
    parser.add_argument("--stocks", type=int, help="in place of the size's own")
    parser.add_argument("--years", type=int, help="likewise; at least 3")
    parser.add_argument("--factors", type=int, help="likewise")
    parser.add_argument("--scored", type=int, help="recipes score within the last so many trading days (23)")
    parser.add_argument("--as-shipped", action=argparse.BooleanOptionalAction, help="else one model a recipe")
    parser.add_argument("--cases", nargs="+", default=["*"], help="globs, such as 'run *' or 'explain.*'")
    parser.add_argument("--skip", nargs="+", default=[], help="globs of cases to leave out")
    parser.add_argument("--folder", type=Path, help="keeps the generated inputs between calls")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a case is stopped")
    parser.add_argument("--no-floors", action="store_true")
    return parser.parse_args()


def main() -> None:
    options = _options()
    given = {field.name: getattr(options, field.name) for field in fields(Size)}
    size = replace(SIZES[options.size], **{name: one for name, one in given.items() if one is not None})

    def wanted(name: str) -> bool:
        asked, skipped = (any(fnmatchcase(name, g) for g in globs) for globs in (options.cases, options.skip))
        return asked and not skipped

    with tempfile.TemporaryDirectory() as temporary:
        sweep = Sweep(size, (options.folder or Path(temporary)).resolve() / "sizes", options.limit)
        floor = (lambda *_: "") if options.no_floors else sweep.floor
        print(f"{size.stocks} stocks, {size.years} years, {size.factors} factors, {size.scored} days scored")
        _print_heading("Command")
        for name in filter(wanted, sweep.commands):
            command = sweep.commands[name]
            _print_row(name, sweep.command(name), floor(command.floor, command.after))
        _print_heading("Function")
        for name in filter(wanted, FUNCTIONS):
            function = FUNCTIONS[name]
            cost = sweep.call(name, function.after)
            _print_row(name, cost, floor(function.floor, function.after), function.given)


if __name__ == "__main__":
    main()
