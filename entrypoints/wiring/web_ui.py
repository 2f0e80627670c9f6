"""Builds the ports that only the web UI uses."""

from collections.abc import Mapping

from adapters.storage.notes_file import read_notes, write_notes
from adapters.storage.run_status import RunStatusReader
from adapters.storage.web_ui_files import WebUiStateDirectory, create_zip_archive, open_state_directory
from application.robot_operation.posture import RobotPosture

__all__ = [
    "RunStatusReader",
    "WebUiStateDirectory",
    "create_zip_archive",
    "open_state_directory",
    "read_notes",
    "read_postures",
    "write_notes",
]


def read_postures(addresses: Mapping[str, str]) -> list[RobotPosture]:
    """Read the robots at `addresses`, by role, without commanding them."""
    from adapters.nao.posture_reading import connect_and_read_posture

    return [connect_and_read_posture(role, address) for role, address in addresses.items()]
