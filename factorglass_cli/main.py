"""The commands. Each imports what it needs only when it runs, so that help and mistakes answer at once."""

import os
import sys

import typer

from factorglass.errors import FactorglassError, UserError
from factorglass_cli import demo, ingest, report, run, status, verify

app = typer.Typer(
    help="Explainable multi-factor stock models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo.demo, run.run, ingest.ingest, status.status, verify.verify, report.report):
    app.command()(command)


def main() -> None:
    # Tasks are the parallelism. Idle BLAS and OpenMP threads would spin on the cores that they need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        app()
    except (FactorglassError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)
