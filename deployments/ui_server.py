"""The long-lived server, with its UI and schedules. Like `local_server`, it doesn't import Prefect."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import IPv4Address

from deployments.local_server import NO_TELEMETRY, local_server, prefect_home
from factorglass.errors import SettingsError

AUTH = "PREFECT_SERVER_API_AUTH_STRING"


@contextmanager
def api_with_ui(host: str, port: int) -> Iterator[Callable[[], None]]:
    """The server at PREFECT_API_URL, or else our own. Yields a function that waits until it answers."""
    os.environ.update(NO_TELEMETRY)
    if os.environ.get("PREFECT_API_URL"):
        yield lambda: None
        return
    _check_host(host)
    if secret := os.environ.get(AUTH):
        os.environ["PREFECT_API_AUTH_STRING"] = secret
    settings = {
        "PREFECT_UI_API_URL": "/api",
        # By default the UI is unpacked among the installed packages, which may be read-only.
        "PREFECT_UI_STATIC_DIRECTORY": str(prefect_home() / "factorglass-ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any page open in the operator's browser could call the API.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{host}:{port}",
    }
    with local_server(
        port, {name: os.environ.get(name, value) for name, value in settings.items()}, host
    ) as wait:
        yield wait


def _check_host(host: str) -> None:
    try:
        private = IPv4Address(host).is_loopback
    except ValueError:
        raise SettingsError(f"--host is {host!r}, and must be an IPv4 address, such as 127.0.0.1.") from None
    user, _, password = os.environ.get(AUTH, "").partition(":")
    if not private and not (user and password):
        raise SettingsError(
            f"Whoever reaches the server can run code on this machine, so listening on {host} needs "
            f"{AUTH}=user:password."
        )
