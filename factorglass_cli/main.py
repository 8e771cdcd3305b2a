"""The commands. Each imports what it needs only when it runs, so that help and mistakes answer at once."""

import os
import signal
import sys
import threading
from typing import NoReturn

import typer

from factorglass.errors import FactorglassError, UserError
from factorglass_cli import clean, compare, demo, explain, explore, ingest, report, run, serve, status, verify

_INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 5

app = typer.Typer(
    help="Explainable multi-factor stock models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(demo.demo, run.run, ingest.ingest, status.status, verify.verify, report.report),
    *(compare.compare, explain.explain, explore.explore, serve.serve, clean.clean),
):
    app.command()(command)


def _leave() -> NoReturn:
    """Without waiting for tasks' threads, which can't be stopped. A store is sound whenever a run ends."""
    try:
        print("Interrupted.", file=sys.stderr, flush=True)
        sys.stdout.flush()
    finally:
        os._exit(_INTERRUPTED)


def _on_interrupt(*_: object) -> None:
    """The run gets a moment to record its end. A second Ctrl-C doesn't wait for that."""
    signal.signal(signal.SIGINT, lambda *_: _leave())
    _deadline.start()
    raise KeyboardInterrupt


_deadline = threading.Timer(_SECONDS_TO_TIDY_UP, _leave)


def main() -> None:
    # Tasks are the parallelism. Idle BLAS and OpenMP threads would spin on the cores that they need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # A user's `numpy.py` in the current folder must not be what a worker process imports.
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    signal.signal(signal.SIGINT, _on_interrupt)
    try:
        app()
    except (FactorglassError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
    finally:
        if _deadline.is_alive():
            _leave()
