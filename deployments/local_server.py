"""Our own Prefect server. Prefect reads its settings on import, so it isn't imported."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from filelock import FileLock

from factorglass.errors import RunError, SettingsError

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 300

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
BATCHED_RECORDS = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}
# One command needs no UI, schedules, automations or event history.
FOR_ONE_COMMAND = dict.fromkeys(
    (
        "PREFECT_UI_ENABLED",
        "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED",
        "PREFECT_SERVER_SERVICES_LATE_RUNS_ENABLED",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED",
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED",
        "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION",
    ),
    "false",
)


def prefect_home() -> Path:
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().resolve()
    home.mkdir(parents=True, exist_ok=True)
    return home


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def prefect_api() -> Iterator[Callable[[], None]]:
    """The server at PREFECT_API_URL, or else one that lasts for this block.

    Yields a function that waits until it answers, so that the caller can work while it starts.
    """
    os.environ.update(NO_TELEMETRY)
    if os.environ.get("PREFECT_API_URL"):
        yield lambda: None
        return
    # Other users of this machine can reach loopback too.
    secret = f"factorglass:{secrets.token_hex(16)}"
    os.environ["PREFECT_API_AUTH_STRING"] = secret
    with local_server(free_port(), FOR_ONE_COMMAND | {"PREFECT_SERVER_API_AUTH_STRING": secret}) as wait:
        yield wait


@contextmanager
def local_server(port: int, settings: Mapping[str, str], host: str = HOST) -> Iterator[Callable[[], None]]:
    """Start a server with those settings, point this process at it, and yield a function that awaits it."""
    _require_free(host, port)
    home, address = prefect_home(), HOST if ip_address(host).is_unspecified else host
    os.environ["PREFECT_API_URL"] = f"http://{address}:{port}/api"
    os.environ["no_proxy"] = ",".join(
        filter(None, (os.environ.get("no_proxy"), os.environ.get("NO_PROXY"), address))
    )
    log_path = home / "factorglass-server.log"
    with ExitStack() as starting, log_path.open("ab") as log:
        # Two servers may share a database, but only one at a time may create or migrate it.
        starting.enter_context(FileLock(home / "factorglass-server.lock"))
        unfinished = _guard_new_database(home)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "deployments.server_process", host, str(port)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, **NO_TELEMETRY, **BATCHED_RECORDS, **settings},
            start_new_session=True,  # Ctrl-C must leave it up long enough to record the run's end
        )

        def wait() -> None:
            _wait_until_listening(server, (address, port), log_path)
            unfinished.unlink(missing_ok=True)
            starting.close()

        try:
            yield wait
        finally:
            server.kill()
            server.communicate()


def _require_free(host: str, port: int) -> None:
    """Otherwise whatever listens there would be taken for our server."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SettingsError(
            f"Can't listen on {host}:{port}: {cause}. Choose another --port, or set PREFECT_API_URL to use a "
            "Prefect server that is running."
        ) from None


def _guard_new_database(home: Path) -> Path:
    """A database whose creation was cut short can't be migrated, and is set aside. Returns its mark."""
    unfinished = home / "factorglass-database-unfinished"
    if unfinished.exists():
        for part in home.glob("prefect.db*"):
            part.replace(home / f"unfinished-{part.name}")
    if not (home / "prefect.db").exists():
        unfinished.touch()
    return unfinished


def _wait_until_listening(server: subprocess.Popen[bytes], address: tuple[str, int], log_path: Path) -> None:
    """The server opens its port only once its database is ready."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(address):
            return
        time.sleep(0.05)
    raise RunError(f"The Prefect server didn't start. Its log is {log_path}.")
