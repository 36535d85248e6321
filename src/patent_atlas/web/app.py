"""The explorer's web application: routes, and the refusal of requests that come from anywhere but its own page."""

import logging
import threading
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.web.explorer import ACTIONS, Explorer

MAX_REQUEST_BYTES = 4 << 20


def make_app(project: Project) -> Flask:
    """A Flask application for one project. It serves one action at a time."""
    app, explorer, turn = Flask(__name__), Explorer(project), threading.Lock()
    # Checking the host name defeats DNS rebinding, in which another site's name is made to point here.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES)

    @app.before_request
    def refuse_other_sites() -> None:
        own = request.host_url.rstrip("/")
        if request.headers.get("Origin", own) != own or request.headers.get("Sec-Fetch-Site") in (
            "cross-site",
            "same-site",
        ):
            abort(403, "The explorer answers only its own page. Type its address into the browser.")

    @app.after_request
    def confine(response: Response) -> Response:
        own_page = "" if request.endpoint == "report" else "default-src 'self'; img-src 'self' data:; "
        response.headers["Content-Security-Policy"] = f"{own_page}frame-ancestors 'none'"
        response.headers.update(
            {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"}
        )
        return response

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/reports/<path:path>")
    def report(path: str) -> Response:
        return send_from_directory(project.root / "reports", path)

    @app.post("/api/<action>")
    def act(action: str) -> dict[str, Any]:
        """A mistake of the user's is an answer, with `error` in it, rather than a failed request."""
        if action not in ACTIONS:
            abort(404)
        notes = _Notes()
        with turn:
            log.addHandler(notes)
            try:
                return {**explorer.act(action, request.get_json()), "notes": notes.messages}
            except (AtlasError, OSError) as error:
                return {"error": str(error)}
            finally:
                log.removeHandler(notes)

    return app


def serve(project: Project, port: int = 8000) -> None:
    """Run the explorer on loopback until interrupted."""
    from waitress import create_server

    app = make_app(project)
    try:
        server = create_server(app, host="127.0.0.1", port=port, max_request_body_size=2 * MAX_REQUEST_BYTES)
    except OSError as error:
        raise AtlasError(f"Cannot listen on port {port} ({error.strerror}). Choose another with --port.") from error
    log.warning(f"The explorer is at http://127.0.0.1:{server.effective_port}/ (Ctrl+C stops it).")
    server.run()


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())
