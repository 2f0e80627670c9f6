from collections import deque

from application.monitoring import dragging
from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import DragCommand, FrameEvent, PromptEvent, ReplyCommand
from application.robot_operation import prompts
from application.settings.schema import Settings
from domain.game.derivation import derive_episode
from entrypoints import wiring
from entrypoints.jobs.dragging import record_dragged


def test_following_hint_records_catch(tmp_path, monkeypatch):
    monkeypatch.setattr(dragging, "SLOWDOWN_FACTOR", 0)
    hints = deque(maxlen=6)  # a reaction time of 0.25 s

    def handle_event(event):
        if isinstance(event, FrameEvent):
            hints.append(event.drag_markers.hint)
            channel.handle_command(DragCommand(*hints[0][1:]))
        elif isinstance(event, PromptEvent):
            channel.handle_command(ReplyCommand(event.prompt_id, prompts.KEEP.key))

    settings, channel = Settings(seed=1), JobChannel(handle_event)
    record_dragged(settings, 1, tmp_path / "demos.csv", channel)
    (recording,) = wiring.read_recordings(tmp_path / "demos.csv")
    assert (recording.origin, derive_episode(recording, settings.rules).episode.rewards[-1]) == ("simulated", 1)
