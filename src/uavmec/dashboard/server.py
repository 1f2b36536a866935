"""The page's server. Browsers ask for what they want to draw, so a slow one holds up nothing."""

import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import msgspec
from flask import Flask, Response, abort, request, send_file
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from uavmec.errors import RunError, UserError
from uavmec.policy.bundle import Role
from uavmec.rollout.orders import Operator
from uavmec.study.board import Board

USUAL_PORT = 8750
_HEADERS = {
    # Plotly writes styles of its own.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_MAX_REQUEST_BYTES = 20_000


class Wish(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["start", "abort", "rollback"]
    role: Role | None = None
    version: str = ""  # that the operator was looking at
    bundle: str = ""
    again: bool = False
    reason: str = ""


class Dashboard:
    def __init__(self, board: Board, port: int, operator: Callable[[], Operator] | None) -> None:
        """Port 0 is the usual one, or any if that is taken. Without an operator it is a replay."""
        self._board, self._operator = board, operator
        self._token, self._one_order = secrets.token_urlsafe(24), threading.Lock()
        listener = _listener(port)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        self.url += f"#token={self._token}" if operator else ""
        logging.getLogger("waitress").setLevel(logging.ERROR)  # it would tell of each wait
        server = create_server(
            self._app(), sockets=[listener], max_request_body_size=_MAX_REQUEST_BYTES
        )
        threading.Thread(target=server.run, daemon=True).start()

    def _app(self) -> Flask:
        app, plotly = Flask(__name__), find_spec("plotly")
        assert plotly and plotly.origin
        script = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
        app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]  # against DNS rebinding
        app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
        app.add_url_rule("/plotly.js", "plotly", lambda: send_file(script))
        app.add_url_rule("/state", view_func=self._state)
        app.add_url_rule("/order", view_func=self._order, methods=["POST"])
        app.register_error_handler(
            HTTPException, lambda no: _json({"error": no.description}, no.code)
        )

        @app.after_request
        def guard(response: Response) -> Response:
            response.headers.update(_HEADERS)
            return response

        return app

    def _state(self) -> Response:
        state = self._board.state(None if self._operator else request.args.get("slot", type=int))
        stale = bool(state and self._operator and self._board.is_stale)
        return _json(state | {"replay": self._operator is None, "stale": stale})

    def _order(self) -> Response:
        if self._operator is None:
            abort(405, "this is a recording")
        if request.headers.get("Origin", request.host_url).rstrip("/") != request.host_url[:-1]:
            abort(403, "another site's page may not give orders")
        given = request.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            abort(401, "this needs the token; open the whole address that the swarm printed")
        try:
            wish = msgspec.json.decode(request.get_data(), type=Wish)
            with self._one_order:
                return _json(_obey(self._operator(), wish))
        except (msgspec.DecodeError, OSError, ValueError, RunError) as error:
            abort(400, str(error))


def _obey(operator: Operator, wish: Wish) -> dict[str, Any]:
    reason = wish.reason[:1_000]
    if wish.action != "start":
        return operator.order(wish.action, role=wish.role, version=wish.version, reason=reason)
    if not wish.bundle.strip():
        raise UserError("give the folder of a bundle, such as runs/mine")
    return operator.start(wish.bundle.strip(), wish.role, (), wish.again, reason)


def _json(content: dict[str, Any], status: int | None = 200) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port or USUAL_PORT))
    except OSError as error:
        if port:
            raise UserError(f"port {port} cannot be used: {error.strerror}; give another") from None
        return socket.create_server(("127.0.0.1", 0))
