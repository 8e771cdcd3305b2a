"""The whole `factorglass run` command for a year of the daily study, beside the plain way."""

import os
import sys
import tempfile
import uuid
from pathlib import Path

import polars as pl

import factorglass
from benchmarks.harness import arguments, compare
from benchmarks.sizes.measure import measure
from factorglass.evaluation.headline import headline

_PATIENCE_SECONDS = 3600
WHITE_PAPER_ONLY = "daily, white-paper factors"


class Command:
    """Runs in a new folder each time, and remembers the last one and its processes' peak memory."""

    def __init__(self, scratch: Path, *line: str) -> None:
        self.scratch, self.line = scratch, line
        self.folder, self.peak_mb = scratch, 0

    def __call__(self) -> None:
        self.folder = self.scratch / uuid.uuid4().hex
        line = [str(self.folder) if part == "OUT" else part for part in self.line]
        cost = measure([sys.executable, "-m", *line], self.folder.with_suffix(".log"), _PATIENCE_SECONDS)
        assert cost.finished, cost.note
        self.peak_mb = round(cost.peak_mb)


def commands(scratch: Path, market: Path, start: str, end: str) -> dict[str, Command]:
    options = ("--data", str(market), "--store", "OUT", "--start", start, "--end", end)
    ours = {
        name: Command(scratch, "factorglass_cli", "run", name, *options) for name in ("daily", "daily-plain")
    }
    return ours | {
        WHITE_PAPER_ONLY: Command(
            scratch, "factorglass_cli", "run", "daily", *options, "--set", "factors=[wp.*]"
        ),
        "the plain way": Command(scratch, "benchmarks.plain_way", str(market), "OUT", start, end),
    }


def check_agreement(store: Path, plain: Path) -> None:
    """Both sides must have computed the same factors for the same stocks."""
    ours = factorglass.open(store).table("daily", "exposures").collect()
    theirs = pl.read_parquet(plain / "exposures.parquet").drop("label").sort("date", "code")
    assert ours["code"].equals(theirs["code"])
    assert {name.removeprefix("wp.") for name in ours.columns} == set(theirs.columns)
    for name in ours.columns[2:]:
        # The plain way forgets a suspension that began before its warm-up, so a few values differ.
        pair = pl.DataFrame({"ours": ours[name], "theirs": theirs[name.removeprefix("wp.")]}).drop_nulls()
        agreement = pair.select(pl.corr("ours", "theirs", method="spearman")).item()
        assert agreement > 0.995, f"{name} has a rank correlation of only {agreement:.3f}"


def main() -> None:
    parser = arguments(__doc__, repeats=1)
    parser.add_argument("--start", default="2013-01-01")
    parser.add_argument("--end", default="2013-12-31")
    options = parser.parse_args()
    market = options.data.resolve() / "ashare"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PREFECT_API_URL", None)
        os.environ["PREFECT_HOME"] = f"{scratch}/prefect"
        # Two days warm numba's cache, Prefect's database and the files, for every contender alike.
        for warm_up in commands(Path(scratch), market, "2012-12-27", "2012-12-28").values():
            warm_up()
        timed = commands(Path(scratch), market, options.start, options.end)
        compare(f"The daily study, {options.start} to {options.end}", timed, options.repeats, warm_up=False)
        check_agreement(timed[WHITE_PAPER_ONLY].folder, timed["the plain way"].folder)
        for name, command in timed.items():
            print(f"\n{name}, at most {command.peak_mb} MB")
            if name.startswith("daily"):
                print(headline(factorglass.open(command.folder).published(name.partition(",")[0])))


if __name__ == "__main__":
    main()
