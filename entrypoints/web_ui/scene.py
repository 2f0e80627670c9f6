"""The 3D view."""

import math

from nicegui import ui
from nicegui.events import GenericEventArguments

from application.monitoring.messages import DragCommand
from entrypoints.web_ui.state import WebUiState


class Scene(ui.element, component="scene.js"):
    def __init__(self, ui_state: WebUiState) -> None:
        super().__init__()
        self._ui_state, self._sent_model = ui_state, dict[str, object]()
        self.classes("scene").on("drag", self._handle_drag)
        self.client.on_connect(self._reload_scene)
        ui_state.scene_changed.subscribe(self._send_state)

    def _reload_scene(self) -> None:
        self._sent_model = {}
        self._send_state()

    def _send_state(self) -> None:
        scene_state = self._ui_state.scene_state
        if self.client.has_socket_connection:
            self.run_method(
                "show", scene_state.animation, None if scene_state.model is self._sent_model else scene_state.model
            )
            self._sent_model = scene_state.model

    def _handle_drag(self, event: GenericEventArguments) -> None:
        drag = DragCommand(*map(float, event.args))
        if math.isfinite(drag.left + drag.up):
            self._ui_state.send_command(drag)
