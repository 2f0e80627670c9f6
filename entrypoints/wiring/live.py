"""Connects simulated worlds to the web UI's `JobChannel`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import attrs

from application.settings.schema import Settings

if TYPE_CHECKING:
    from adapters.sim.world import SimWorld
    from application.monitoring.job_channel import JobChannel
    from domain.ports import Hardware, Teacher


@contextmanager
def monitor_world(world: SimWorld, settings: Settings, channel: JobChannel | None) -> Iterator[SimWorld]:
    """Send clips of `world` to `channel`, if given, and close `world` on exit."""
    with closing(world):
        if not channel:
            yield world
            return
        from application.monitoring.clips import ClipRecorder
        from application.monitoring.phases import add_phase_callbacks

        recorder = ClipRecorder(world, settings, channel)
        world.hardware = add_phase_callbacks(world.hardware, recorder.handle_phase)
        yield world
        recorder.finish_clip()


@contextmanager
def open_dragging_teacher(settings: Settings, channel: JobChannel, seed: int) -> Iterator[tuple[Hardware, Teacher]]:
    from adapters.sim.guidance import SimGuidancePlanner
    from adapters.sim.world import SimWorld
    from application.monitoring.dragging import DraggingTeacher
    from domain.game.scaling import ActionScaling

    scaling = ActionScaling(settings.game)
    sim = attrs.evolve(settings.sim, read_time=(0.005, 0.005))  # short reads keep the displayed motion smooth
    with closing(SimWorld(sim, scaling.start_pose, seed)) as world:
        yield (
            world.hardware,
            DraggingTeacher(world, SimGuidancePlanner(world.truth, sim, scaling, seed), settings, channel),
        )
