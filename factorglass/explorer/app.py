"""The Dash app, and the server that keeps it to this machine.

The views and their libraries are imported once the server listens, while the browser loads its scripts.
"""

from __future__ import annotations

import io
import logging
import os
import socket
import time
from concurrent.futures import Future
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

import flask
import plotly.io.json
from dash import ALL, MATCH, ClientsideFunction, Dash, Input, Output, State, dcc, html
from werkzeug.serving import BaseWSGIServer, make_server

from factorglass.errors import SettingsError, UserError
from factorglass.explorer.address import Address
from factorglass.explorer.export import csv_bytes
from factorglass.report.page import plotly_script, stylesheet

if TYPE_CHECKING:
    from factorglass.explorer.site import Site

HOST = "127.0.0.1"
# Longer than the pause in which a browser reads its scripts before it asks for the first view.
_QUIET_SECONDS = 2.0


def create_app(loading: Future[Site]) -> Dash:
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

    @app.callback(Output("screen", "children"), Input("address", "search"))
    def draw(search: str | None) -> list[Any]:
        site = loading.result()
        from factorglass.explorer.components import screen

        return screen(site, search or "")

    every, one = (dict.fromkeys(("control", "clears", "was"), which) for which in (ALL, MATCH))
    for name, *wiring in (
        ("choose", Input(every, "value")),
        ("search", Output(one, "options"), Input(one, "search_value"), State(one, "value")),
    ):
        app.clientside_callback(ClientsideFunction("factorglass", name), *wiring, prevent_initial_call=True)
    _add_routes(app.server, loading)
    _keep_private(app)
    return app


def _add_routes(server: Any, loading: Future[Site]) -> None:
    @server.get("/report.css")
    def shared_styles() -> flask.Response:
        return flask.Response(stylesheet(), mimetype="text/css")

    @server.get("/plotly.js")
    def charting() -> flask.Response:
        # In one piece: `send_file` writes hundreds, and each waits for the thread that is warming up.
        response = flask.Response(plotly_script().read_bytes(), mimetype="text/javascript")
        response.set_etag(plotly.__version__)
        response.make_conditional(flask.request)
        return response

    @server.get("/export.csv")
    def export() -> flask.Response:
        site = loading.result()
        from factorglass.explorer.site import view_of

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


def _load(loading: Future[Site], store: str | os.PathLike[str], name: str, activity: _Activity) -> None:
    try:
        from factorglass.explorer.site import Site

        loading.set_result(Site(store, name))
    except Exception as error:  # raised again just below, and in each request that waits for the site
        loading.set_exception(error)
    loading.result().warm(activity.wait_until_idle)


def start(store: str | os.PathLike[str], name: str, port: int) -> BaseWSGIServer:
    """A server that is listening, and warming up in the background; call its `serve_forever`."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise SettingsError(
            f"Port {port} can't be used ({error.strerror}). Choose another with --port."
        ) from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    loading: Future[Site] = Future()
    app = create_app(loading)
    with listener:
        server = make_server(HOST, listener.getsockname()[1], app.server, threaded=True, fd=listener.fileno())
    Thread(target=_load, args=[loading, store, name, _Activity(app.server)], daemon=True).start()
    return server
