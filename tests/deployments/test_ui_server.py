import socket

import pytest

from deployments.local_server import HOST
from deployments.ui_server import AUTH, _check_host, api_with_ui
from factorglass.errors import SettingsError


@pytest.mark.parametrize("secret", ["", "user:", "password"])
def test_listening_beyond_loopback_needs_a_password(monkeypatch, secret):
    monkeypatch.setenv(AUTH, secret)
    _check_host(HOST)
    with pytest.raises(SettingsError, match=AUTH):
        _check_host("0.0.0.0")


def test_a_port_in_use_is_refused(monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    with (
        socket.create_server((HOST, 0)) as taken,
        pytest.raises(SettingsError, match="another --port"),
        api_with_ui(HOST, taken.getsockname()[1]),
    ):
        pass
