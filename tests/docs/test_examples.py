"""Runs the code blocks of each page, in order, in a folder that holds what docs/simulation.md sets up.

To keep this quick, the demo has fewer stocks, a recipe gets the changes in `savings`, and a run computes only
the last of its dates. The whole range must still be one that the data allow.
"""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pytest
import typer

from configs.load import load_recipe
from factorglass.simulation import simulate_market
from factorglass.windows.plan import Schedule
from factorglass_cli import demo
from factorglass_cli.main import app

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands

ONLY_PARSED = {
    r"python3? -m venv|pip install|pytest": "It installs, or starts this suite. .ci/run does both",
    r"factorglass (serve|explore)|prefect worker|dask": "It runs until it is stopped",
    r"factorglass run .*execution\.dask=": "It needs a cluster, which tests/deployments/test_cluster.py has",
    r"python -m benchmarks": "It takes minutes, and needs real data or other libraries",
}
ONLY_SHOWN = ("text", "json")


def shell_commands(source):
    """Each command's words, without comments or the folder of its program."""
    for line in source.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            if words := shlex.split(command, comments=True):
                yield [words[0].removeprefix(".venv/bin/"), *words[1:]]


def language_of(block):
    """A block without a language is output, unless it starts like a command."""
    is_command = re.match(r"\S*(factorglass|python3?|pip|prefect|dask|--set) ", block.source)
    return block.language or ("sh" if is_command else "text")


def parse_ours(name, *arguments):
    """The options of a `factorglass` command, with the recipe of a run loaded."""
    options = COMMANDS[name].make_context(name, list(arguments)).params
    if name == "run":
        options["recipe"] = load_recipe(options["recipe"], options["changes"] or (), options["name"])
    return options


def parse(program, *arguments):
    """Give the arguments to the program's own parser, and start nothing."""
    if program == "factorglass":
        parse_ours(*arguments)
    elif program == "prefect":
        from prefect.cli._app import _app

        _app.parse_args(arguments, exit_on_error=False)
    elif program == "dask":
        from distributed.cli import dask_scheduler, dask_worker

        command = {"scheduler": dask_scheduler, "worker": dask_worker}[arguments[0]].main
        # Dask keeps the options that it doesn't know, for preloaded modules.
        assert not command.make_context(arguments[0], list(arguments[1:])).params["preload_argv"]
    elif arguments[:1] == ("-m",) and arguments[1].startswith("benchmarks"):
        line = [sys.executable, *arguments[:2], "--help"]
        usage = subprocess.run(line, capture_output=True, text=True, check=True, cwd=ROOT).stdout
        assert {one for one in arguments if one.startswith("--")} <= set(re.findall(r"--[\w-]+", usage))
    else:
        # An environment need not have pip, so these are held to the words that CI really runs.
        assert {*arguments} <= {*shlex.split((ROOT / ".ci/run").read_text(), comments=True), "."}


def savings(recipe):
    if recipe.mining:
        yield from ("mining.population=30", "mining.generations=2", "mining.rounds=1")
    if recipe.windows.kind == "rolling":
        yield "sampling=month"
    for name, model in recipe.models.items():
        if model.grid and model.kind in ("xgboost", "lightgbm", "forest"):
            yield f"models.{name}.n_estimators=5"


def run_ours(name, *arguments):
    if name == "run":
        arguments += tuple(f"--set={change}" for change in savings(parse_ours(name, *arguments)["recipe"]))
    assert not app([name, *arguments], standalone_mode=False), "the exit status"


class Reader:
    """Someone who types in one page's examples."""

    def __init__(self, page):
        self.page, self.variables, self.last_run = page, {}, []

    def follow(self):
        for block in self.page.blocks:
            try:
                if (language := language_of(block)) not in ONLY_SHOWN:
                    getattr(self, language)(block)
            except Exception as error:
                error.add_note(f"In the block at {self.page.path}:{block.line}")
                raise

    def python(self, block):
        exec(compile("\n" * block.line + block.source, self.page.path, "exec"), self.variables)

    def sql(self, block):
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            assert database.execute(block.source).fetchall()

    def yaml(self, block):
        Path("example.yaml").write_text(block.source, "utf-8")
        load_recipe("example.yaml")

    def sh(self, block):
        for words in shell_commands(block.source):
            if words[0] == "export":  # for the servers and workers that follow, which aren't started
                assert all(re.match(r"[A-Z_]+=.", word) for word in words[1:])
            elif words[0].startswith("--"):  # further options for the page's last run
                parse(*self.last_run, *words)
            elif any(re.match(pattern, " ".join(words)) for pattern in ONLY_PARSED):
                parse(*words)
            else:
                assert words[0] == "factorglass", "run it here, or add it to ONLY_PARSED with the reason"
                self.last_run = words if words[1] == "run" else self.last_run
                run_ours(*words[1:])


@contextmanager
def small_runs_in(folder):
    dates_between = Schedule.dates_between

    def last_dates(schedule, start, end):
        return dates_between(schedule, start, end)[-5 if schedule.settings.kind == "daily" else -1 :]

    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setattr(Schedule, "dates_between", last_dates)
        patch.setattr(demo, "STOCKS", 150)
        yield


@pytest.fixture(scope="session")
def samples(read_page, prefect_server, tmp_path_factory):
    """What the page on the simulated market makes, and CSV files that stand for the README's downloads."""
    folder = tmp_path_factory.mktemp("samples")
    with small_runs_in(folder):
        Reader(read_page("docs/simulation.md")).follow()
    (folder / "my-downloads").mkdir()
    bars = simulate_market(stocks=60, days=60, start=date(2023, 12, 1)).tables["bars"]
    bars.write_csv(folder / "my-downloads" / "bars.csv")
    return folder


def test_the_examples_run(page, samples, tmp_path):
    if page.path.name != "simulation.md":  # it has made the samples
        with small_runs_in(shutil.copytree(samples, tmp_path / "reader")):
            Reader(page).follow()


def test_commands_in_the_text_exist_with_their_options(page):
    for code in (token.content for token in page.inline if token.type == "code_inline"):
        if command := re.match(r"factorglass ([a-z]+)", code):
            known = {name for option in COMMANDS[command[1]].params for name in option.opts}
            assert set(re.findall(r"--[a-z-]+", code)) <= {*known, "--help"}, code
        if module := re.match(r"python -m ([a-z_.]+)( |$)", code):
            assert find_spec(module[1]), code


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("sh", "factorglass serve --store store --colour"),
        ("sh", "factorglass run daily --store store --set execution.dask=x --set label.horizons=5"),
        ("sh", "factorglass status --store nowhere"),
        ("sh", "prefect worker start --pools cpu"),
        ("sh", "dask worker tcp://127.0.0.1:8786 --threads 8"),
        ("sh", "pip install --constraints constraints.txt ."),
        ("", "factorglass launch"),
        ("yaml", "extends: daily\nhorizon: 5"),
        ("python", "from factorglass import nothing"),
    ],
)
def test_a_wrong_example_fails(read_page, tmp_path, monkeypatch, language, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wrong.md").write_text(f"```{language}\n{source}\n```\n")
    with pytest.raises(Exception, match=r"wrong\.md:1"):
        Reader(read_page(tmp_path / "wrong.md")).follow()
