"""Shared UI widgets. Strings are always rendered as text, never as HTML."""

import base64
from collections.abc import Callable, Iterable, Sequence

from nicegui import Event, ui

from application.monitoring.job import JobRequest
from application.monitoring.message_rewriting import rewrite_message
from domain.errors import InputError
from entrypoints.web_ui.state import WebUiState

ORIGIN_LABELS = {"simulated": "Simulator", "virtual": "Virtual NAO", "real": "Real robots"}

type Cell = str | Callable[[], object]  # a text, or a function that renders the cell


def render_box(classes: str) -> ui.element:
    return ui.element().classes(classes)


def render_badge(origin: str) -> ui.label:
    return ui.label(origin).classes(f"badge {origin}")


def render_heading(text: str, level: int = 3) -> ui.label:
    return ui.label(text).classes(f"h{level}").props(f"role=heading aria-level={level}")


def render_card_title(text: str, origin: str = "") -> None:
    with render_box("heading"):
        render_heading(text)
        if origin:
            render_badge(origin)


def render_hint(text: str = "") -> ui.label:
    return ui.label(text).classes("quiet")


def render_image(png: bytes, description: str) -> ui.element:
    image = ui.element("img")
    image.props.update(src=encode_data_url(png), alt=description)
    return image


def encode_data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def render_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with render_box("table"), ui.element("table"):
        for tag, row in (("th", headings), *(("td", row) for row in rows)):
            with ui.element("tr"):
                for cell in row:
                    with ui.element(tag):
                        _ = cell() if callable(cell) else ui.label(cell)


def render_button(
    text: str, action: Callable[[], object], icon: str | None = None, *, primary: bool = True
) -> ui.button:
    return ui.button(text, on_click=lambda: action(), icon=icon).props(
        f"no-caps {'unelevated' if primary else 'outline'}"
    )


def render_job_button(
    ui_state: WebUiState, text: str, icon: str | None, create_request: Callable[[], JobRequest], *, primary: bool = True
) -> ui.button:
    """Render a button that starts a job. While another runs, `aria-disabled` marks it, so that it keeps the focus."""
    button = render_button(text, lambda: start_job(ui_state, create_request), icon, primary=primary)
    update_on_change(
        ui_state.changed,
        button,
        lambda: ui_state.busy,
        lambda: button.props(f"aria-disabled={str(ui_state.busy).lower()}"),
    )
    return button


def start_job(ui_state: WebUiState, create_request: Callable[[], JobRequest]) -> None:
    try:
        ui_state.start_job(create_request())
    except InputError as error:
        ui.notify(rewrite_message(str(error)), type="negative", multi_line=True)


def update_on_change(
    event: Event[[]], element: ui.element, get_key: Callable[[], object], update: Callable[[], object]
) -> None:
    """Call `update` now, and whenever `get_key()` differs at an `event`, until `element` is deleted."""
    last_key = [get_key()]

    def update_if_changed() -> None:
        if element.is_deleted:
            event.unsubscribe(update_if_changed)
        elif last_key != (current_key := [get_key()]):
            last_key[:] = current_key
            update()

    event.subscribe(update_if_changed, expect_args=False, unsubscribe_on_delete=False)  # before any child's
    update()


def redraw_on_change(
    ui_state: WebUiState, classes: str, get_key: Callable[[], object], render: Callable[[], object]
) -> ui.element:
    """Return a container that calls `render` only when `get_key()` changes, preserving typed text and open menus."""
    container = render_box(classes)

    def redraw() -> None:
        with container.clear():
            render()

    update_on_change(ui_state.changed, container, get_key, redraw)
    return container


def format_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return (
        "under a minute" if not minutes else f"about {minutes} min" if minutes < 120 else f"about {minutes / 60:.0f} h"
    )
