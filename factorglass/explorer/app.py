"""The Dash app, and the server that keeps it to this machine."""

import io
import logging
import socket
import time
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import flask
import plotly.io.json
from dash import ALL, MATCH, ClientsideFunction, Dash, Input, Output, State, dcc, html
from werkzeug.serving import BaseWSGIServer, make_server

from factorglass import report
from factorglass.errors import SettingsError, UserError
from factorglass.explorer.address import Address
from factorglass.explorer.components import screen
from factorglass.explorer.export import csv_bytes
from factorglass.explorer.site import Site, view_of
from factorglass.figures.style import FONT

HOST = "127.0.0.1"
_QUIET_SECONDS = 1.0


def create_app(site: Site) -> Dash:
    """One callback draws the page from its address; controls and clicks only change the address."""
    # Dash's other encoder looks into pandas, and fails while another thread is still importing that.
    plotly.io.json.config.default_engine = "json"
    app = Dash(
        __name__,
        title="Factorglass",
        update_title="",
        external_stylesheets=["/report.css"],
        external_scripts=["/plotly.js"],
        suppress_callback_exceptions=True,
    )
    app.layout = html.Div([dcc.Location("address", refresh=False), html.Div(id="screen")])
    app.callback(Output("screen", "children"), Input("address", "search"))(
        lambda search: screen(site, search or "")
    )
    every, one = (dict.fromkeys(("control", "clears", "was"), which) for which in (ALL, MATCH))
    for name, *wiring in (
        ("choose", Input(every, "value")),
        ("search", Output(one, "options"), Input(one, "search_value"), State(one, "value")),
    ):
        app.clientside_callback(ClientsideFunction("factorglass", name), *wiring, prevent_initial_call=True)
    _add_routes(app.server, site)
    _keep_private(app)
    return app


def _add_routes(server: Any, site: Site) -> None:
    @server.get("/report.css")
    def stylesheet() -> flask.Response:
        shared = (Path(report.__file__).parent / "assets" / "page.css").read_text(encoding="utf-8")
        return flask.Response(f":root {{ --font: {FONT}; }}\n{shared}", mimetype="text/css")

    @server.get("/plotly.js")
    def plotly_script() -> flask.Response:
        return flask.send_file(
            Path(plotly.__file__).parent / "package_data" / "plotly.min.js", "text/javascript"
        )

    @server.get("/export.csv")
    def export() -> flask.Response:
        try:
            request = site.request(Address.parse(flask.request.query_string.decode(errors="replace")))
            content = csv_bytes(view_of(request).export())
        except UserError as error:
            return flask.Response(str(error), 400, mimetype="text/plain")
        name = f"{request.study.name}-{request.address.text('view') or 'timeline'}-{request.day}.csv"
        return flask.send_file(io.BytesIO(content), "text/csv", as_attachment=True, download_name=name)


def _keep_private(app: Dash) -> None:
    """Another site can't reach the app by a name of its own, and the page can load nothing from outside."""
    app.server.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(app.csp_hashes())}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"
    )

    @app.server.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update({"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"})
        return response


class _Activity:
    """When the browser last asked for something, so that warming up never slows a page."""

    def __init__(self, server: Any) -> None:
        self._lock, self._open, self._last = Lock(), 0, time.monotonic()
        server.before_request(lambda: self._count(1))
        server.teardown_request(lambda _: self._count(-1))

    def _count(self, change: int) -> None:
        with self._lock:
            self._open, self._last = max(self._open + change, 0), time.monotonic()

    def wait_until_idle(self) -> None:
        while self._open or time.monotonic() - self._last < _QUIET_SECONDS:
            time.sleep(0.05)


def start(site: Site, port: int) -> BaseWSGIServer:
    """A server that is listening, and warming up in the background; call its `serve_forever`."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise SettingsError(
            f"Port {port} can't be used ({error.strerror}). Choose another with --port."
        ) from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = create_app(site)
    with listener:
        server = make_server(HOST, listener.getsockname()[1], app.server, threaded=True, fd=listener.fileno())
    Thread(target=site.warm, args=[_Activity(app.server).wait_until_idle], daemon=True).start()
    return server
