"""Nothing is lost or half-visible, whatever happens to a run. A reader polls throughout."""

import hashlib
import json
import random
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import polars as pl
import psutil
import pytest

from factorglass.store.store import Store


@pytest.fixture(autouse=True)
def reader(store):
    """Reads as a downstream team does, and fails the test if a version is ever incomplete or loses a date."""
    stop, faults, seen = threading.Event(), [], set()

    def read():
        manifest = json.loads((store / "published/tiny/latest.json").read_bytes())
        assert seen <= set(manifest["dates"])
        seen.update(manifest["dates"])
        for files in manifest["tables"].values():
            for file in files:
                assert hashlib.sha256((store / file["path"]).read_bytes()).hexdigest() == file["sha256"]
        assert {file["date"] for file in manifest["tables"]["scores"]} == seen

    def poll():
        while not stop.wait(0.2):
            try:
                read()
            except Exception as fault:
                faults.append(fault)

    thread = threading.Thread(target=poll)
    thread.start()
    yield
    stop.set()
    thread.join()
    assert seen and not faults


def jobs_done(store):
    return len(list(store.glob("artifacts/*/*.json")))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def server_of(run):
    children = psutil.Process(run.pid).children()
    return next((child for child in children if "deployments.server_process" in child.cmdline()), None)


def test_a_run_killed_at_random_moments_resumes_to_the_same_tables(tiny, store, start, until, assert_whole):
    arguments = ("factorglass_cli", "run", tiny.recipe, "--store", store, "--start", tiny.days[0])
    for moment in sorted(random.Random(0).sample(range(jobs_done(store) + 1, 110), 3)):
        run = start(*arguments)
        until(lambda: jobs_done(store) >= moment or run.poll() is not None, pause=0.01)  # noqa: B023
        run.kill()
        assert run.end() == -signal.SIGKILL, run.output
    resumed = start(*arguments)
    assert resumed.end() == 0, resumed.output
    assert "31 exposures" not in resumed.output.partition("Computed")[2]
    assert_whole(store)


def test_the_commands_own_server_never_outlives_it(tiny, store, start, until, assert_whole, tmp_path):
    home = tmp_path / "prefect"

    def run():
        arguments = ("run", tiny.recipe, "--store", store, "--start", tiny.days[0])
        unset = dict.fromkeys(("PREFECT_API_URL", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"))
        process = start("factorglass_cli", *arguments, PREFECT_HOME=str(home), **unset)
        return process, until(lambda: server_of(process))

    def recorded(query):
        with closing(sqlite3.connect(home / "prefect.db")) as database:
            return database.execute(query).fetchall()

    killed, server = run()
    until((home / "prefect.db").exists)  # the first ever, and still being created
    killed.kill()
    until(lambda: is_gone(server))

    interrupted, server = run()
    until(lambda: interrupted.said("fits: "))
    interrupted.press_ctrl_c()
    assert interrupted.wait(15) == 130
    until(lambda: is_gone(server))
    assert "Traceback" not in interrupted.output
    assert Store(store).manifest("tiny").version == 1

    finished, server = run()
    assert finished.end() == 0, finished.output
    assert is_gone(server)
    assert finished.output.splitlines()[-1].startswith("Report: ")
    assert not any(noise in finished.output for noise in ("Traceback", "Warning", "ERROR", "prefect"))
    assert_whole(store)
    tasks = recorded(
        "select name, state_name from task_run where flow_run_id = "
        "(select id from flow_run where state_name = 'Completed')"
    )
    assert {state for _, state in tasks} == {"Completed"}
    assert f" {sum(name.startswith('fit ') for name, _ in tasks)} fits" in finished.output
    assert any(name.startswith("report") for name, _ in tasks)


def test_overlapping_backfills_and_a_clean_at_once_lose_nothing(tiny, store, start, until, assert_whole):
    before = jobs_done(store)
    runs = [
        start("factorglass_cli", "run", tiny.recipe, "--store", store, "--start", first, "--end", last)
        for first, last in ((tiny.days[3], tiny.days[22]), (tiny.days[10], tiny.days[-1]))
    ]
    until(lambda: jobs_done(store) > before)
    for run in runs:
        run.send_signal(signal.SIGSTOP)  # with work stored that no version lists yet
    clean = start("factorglass_cli", "clean", "--store", store, "--keep", 2)
    until(lambda: clean.said("Waiting"))
    for run in runs:
        run.send_signal(signal.SIGCONT)
    for process in (*runs, clean):
        assert process.end() == 0, process.output
    assert_whole(store)


def test_a_full_disk_is_one_message_and_harms_nothing(tiny, store, assert_whole, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    private, mount = (
        ["unshare", "--map-root-user", "--mount", "sh", "-c"],
        "mount -t tmpfs -o size=32m tmpfs disk",
    )
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=tmp_path).returncode:
        pytest.skip("needs to mount a small file system")
    factorglass = shlex.join([sys.executable, "-m", "factorglass_cli"])
    run = f"{factorglass} run {shlex.quote(tiny.recipe)} --store disk/store --start {tiny.days[0]}"
    script = f"""
        {mount}; cp -r store disk/store
        cat /dev/zero > disk/filler; truncate -s -300K disk/filler
        {run} 2> error; echo $? > status
        cat /dev/zero >> disk/filler
        set -e
        cmp disk/store/published/tiny/latest.json store/published/tiny/latest.json
        {factorglass} verify --store disk/store
        {factorglass} clean --store disk/store
        rm disk/filler
        {run}
        cp -r disk/store after
    """
    ended = subprocess.run([*private, script], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert (tmp_path / "status").read_text() == "1\n"
    assert (tmp_path / "error").read_text() == f"Error: {Store(disk / 'store').disk_full}\n"
    assert_whole(tmp_path / "after")


def test_a_partial_file_of_the_newest_day_is_stopped_at_the_gate(
    tiny, store, run_study, write_inputs, tmp_path
):
    from factorglass.errors import RunError

    last, other = tiny.days[-1], tmp_path / "other"
    run_study(other, tiny.recipe, data=write_inputs(tiny.tables, tiny.days[-2]), start=tiny.days[-3])
    bars = tiny.tables["bars"].filter((pl.col("date") < last) | (pl.int_range(pl.len()).over("date") < 15))
    with pytest.raises(RunError, match=f"kept version 1 .*\n  {last} has 15 stocks"):
        run_study(other, tiny.recipe, data=write_inputs({"bars": bars}), append=True)
    assert Store(other).versions("tiny") == [1]
    assert last in run_study(other, tiny.recipe, data=tiny.data, append=True).version.dates
