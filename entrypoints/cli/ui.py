"""The `ui` command."""

import os
import sys
import threading
from importlib.util import find_spec

from domain.errors import InputError
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.terminal import open_terminal_session
from entrypoints.cli.virtual_nao import Port


def ui(*, port: Port = 8080, no_browser: bool = False, options: Options = NO_OPTIONS) -> None:
    """Serve the web page on 127.0.0.1, until Ctrl-C. It works in the current directory.

    Args:
        port: The TCP port; 0 selects any free port.
        no_browser: Print the URL without opening a browser.
    """
    if not find_spec("nicegui"):
        raise InputError('The page needs NiceGUI. Install it with: pip install ".[ui]"')

    def announce_url(url: str) -> None:
        import webbrowser

        options.print_result({"url": url}, f"The page is at {url}. Ctrl-C rests any robot and ends it.")
        sys.stdout.flush()
        if not no_browser and os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    base_layers = options.build_layers({})
    with open_terminal_session() as session:
        from entrypoints.web_ui.server import serve_page

        serve_page(base_layers, port, announce_url, session.stop)
