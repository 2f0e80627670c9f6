"""The caller's connection to a running job."""

from typing import TYPE_CHECKING

import attrs

from application.stop import Stop
from domain.ports import Progress

if TYPE_CHECKING:
    from application.monitoring.job_channel import JobChannel


class _NullProgress:
    def show(self, task: str, done: float, total: float, detail: str = "") -> None:
        """Discard the update."""


@attrs.frozen
class Session:
    progress: Progress = attrs.field(factory=_NullProgress)
    stop: Stop = attrs.field(factory=Stop)
    channel: JobChannel | None = None  # the web UI's; None routes prompts to the terminal
