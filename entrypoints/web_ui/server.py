"""Serves the web UI on the loopback interface."""

import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse, Response
from nicegui import app, ui

from application.settings.presets import Table
from application.stop import Stop
from domain.errors import InputError
from entrypoints.web_ui.guard import HOST, OriginGuard
from entrypoints.web_ui.layout import render_page
from entrypoints.web_ui.state import WebUiState
from entrypoints.wiring.web_ui import create_zip_archive, open_state_directory

STATE_DIRECTORY = Path(".naocup")

_STOP_POLL_INTERVAL, _FORM_POLL_INTERVAL, _POSTURE_POLL_INTERVAL = 0.1, 1.0, 1.0  # s
_INLINE_SUFFIXES = (".html", ".mp4", ".png")
_CLIENT_TIMEOUT = 30.0  # s for a page load or a reconnect, while training occupies the CPU
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<circle cx="8" cy="4" r="3" fill="#f2261f"/><path d="M2 8h12l-2 8H4z" fill="#1f66c1"/></svg>'
)


def serve_page(base_layers: Sequence[Table], port: int, announce_url: Callable[[str], None], stop: Stop) -> None:
    """Serve until `stop` is requested, then wait for the robots to rest. Form values override `base_layers`."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port} ({error.strerror}). Choose another --port.") from error
    with listener, open_state_directory(STATE_DIRECTORY) as storage:
        ui_state = WebUiState(base_layers, storage)
        try:
            _run_server(ui_state, listener, announce_url, stop)
        finally:
            ui_state.close()


def _run_server(ui_state: WebUiState, listener: socket.socket, announce_url: Callable[[str], None], stop: Stop) -> None:
    web_app, port = FastAPI(openapi_url=None), listener.getsockname()[1]
    # uvloop would make the workers' pipes non-blocking.
    transport: dict[str, Any] = {"loop": "asyncio", "ws": "wsproto"}
    server = uvicorn.Server(
        uvicorn.Config(OriginGuard(web_app, port), log_level="warning", timeout_graceful_shutdown=1, **transport)
    )

    @web_app.get("/files/{token}")
    def serve_output_file(token: str, download: bool = False) -> Response:
        if not ((file := ui_state.files.get(token)) and file.exists()):
            raise HTTPException(404)
        if file.is_dir():
            headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(file.name)}.zip"}
            return Response(create_zip_archive(file), headers=headers, media_type="application/zip")
        disposition = "inline" if file.suffix in _INLINE_SUFFIXES and not download else "attachment"
        sandbox = {"Content-Security-Policy": "sandbox allow-downloads"} if file.suffix == ".html" else {}
        return FileResponse(file, headers=sandbox, filename=file.name, content_disposition_type=disposition)

    @ui.page("/", response_timeout=_CLIENT_TIMEOUT)
    async def render_index() -> None:
        await render_page(ui_state)

    async def handle_startup() -> None:
        ui_state.ensure_worker()
        await ui_state.refresh_workspace()
        announce_url(f"http://{HOST}:{port}")

    def poll_stop() -> None:
        server.should_exit |= stop.requested

    app.on_startup(handle_startup)
    app.timer(_STOP_POLL_INTERVAL, poll_stop)
    app.timer(_FORM_POLL_INTERVAL, ui_state.synchronize_files)
    app.timer(_POSTURE_POLL_INTERVAL, ui_state.verify_alarms)
    appearance: dict[str, Any] = {"title": "naocup", "favicon": _ICON, "language": "en-US", "tailwind": False}
    ui.run_with(
        web_app,
        **appearance,
        reconnect_timeout=_CLIENT_TIMEOUT,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    server.run([listener])
