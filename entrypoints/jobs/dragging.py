"""Python API: record demonstrations by dragging the simulated arm in the web UI."""

from pathlib import Path

from application.monitoring.job_channel import JobChannel
from application.record import record_demonstrations
from application.settings.schema import Settings
from domain.errors import StoppedError
from entrypoints import wiring
from entrypoints.wiring.live import open_dragging_teacher


def record_dragged(settings: Settings, episodes: int, out: Path, channel: JobChannel) -> None:
    """Record until `out` holds `episodes` demonstrations."""
    with wiring.open_episode_file(out, settings, "simulated") as file:
        stored_count = len(file.recordings)
        with open_dragging_teacher(settings, channel, settings.seed + stored_count) as (hardware, teacher):
            missing_count = episodes - stored_count
            try:
                file.append_episodes(
                    record_demonstrations(hardware, teacher, settings.rules, missing_count, channel, channel.stop)
                )
            except StoppedError as error:
                error.add_note(f"{len(file.recordings)} demonstrations are saved.")
                raise
