"""The `probe` use case: appends probe episodes to a file, for `calibrate`."""

import attrs
import numpy as np

from application.backend import Backend
from application.calibration.probe import PROBE_NOTE, probe
from application.demonstration_recording import OpenSink
from application.settings.schema import Settings
from application.stop import Stop
from application.training.seeds import draw_episode_seed
from domain.errors import InputError, RunError, StoppedError
from domain.ports import Progress


@attrs.frozen
class ProbeCounts:
    played: int
    stored: int  # including those of earlier commands


def record_probes(
    settings: Settings, backend: Backend, episode_count: int, open_sink: OpenSink, progress: Progress, stop: Stop
) -> ProbeCounts:
    """Append `episode_count` probes to the sink. If a safety rule cuts one, store it and raise the rule's error."""
    if backend.get_task_space():
        raise InputError(f"The Gymnasium task {settings.env} has no rig to probe.")
    with open_sink(backend.get_origin()) as sink:
        if not all(PROBE_NOTE in recording.notes for recording in sink.recordings):
            raise InputError(
                "--out holds other episodes than probes, and `train --demos` would imitate a probe among them. "
                "Choose another --out, and pass both files to `calibrate`."
            )
        rng = np.random.default_rng([settings.seed, len(sink.recordings)])  # a repeated command plays other targets
        try:
            with backend.open_hardware(settings, stop) as (hardware, world):
                for index in range(episode_count):
                    progress.show("Probing", index, episode_count)
                    seed = draw_episode_seed(rng)
                    if world:
                        world.reset(seed)
                    recording, cut_error = probe(hardware, settings.rules, stop, seed)
                    sink.append_episode(recording)
                    if cut_error:
                        raise cut_error
        except (StoppedError, RunError) as error:
            error.add_note(f"Probes in the file: {len(sink.recordings)}.")
            raise
        progress.show("Probing", episode_count, episode_count)
        return ProbeCounts(episode_count, len(sink.recordings))
