"""The use case `record`, which fills a file with demonstrations, and the choice of a new run's demonstrations."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from application.backend import Backend
from application.provenance import check_single_source
from application.record import record_demonstrations, record_policy_episodes
from application.robot_operation.budget import format_recording_budget
from application.settings.schema import Settings
from application.settings.usage import check_demonstration_count
from application.stop import Stop
from domain.errors import InputError, RunError, StoppedError
from domain.game.derivation import resample_recording
from domain.gym_trajectory import GymTrajectory
from domain.ports import Hardware, Policy, Progress, RawEpisode, Teacher


class EpisodeSink(Protocol):
    @property
    def recordings(self) -> Sequence[RawEpisode]:
        """The stored episodes, including those that were just appended."""

    def append_episode(self, recording: RawEpisode, /) -> None: ...


type OpenSink = Callable[[str], AbstractContextManager[EpisodeSink]]  # takes the origin of the new episodes
type OpenTeacher = Callable[[int], AbstractContextManager[tuple[Hardware, Teacher]]]  # takes a seed


def record_from_teacher(
    settings: Settings,
    backend: Backend,
    method: str | None,
    episode_count: int,
    open_sink: OpenSink,
    progress: Progress,
    stop: Stop,
) -> Sequence[RawEpisode]:
    """Record until the sink holds `episode_count` demonstrations, and return all of them. `method` is `--teacher`."""
    if backend.get_task_space():
        raise InputError(f"{settings.env} has no teacher. Train an agent on it, and record that with --from RUN.")
    if method and not backend.is_physical:
        raise InputError(f"--teacher {method} needs --backend nao. The simulator has a teacher of its own.")
    with open_sink(backend.get_origin()) as sink:
        if (missing_count := episode_count - len(sink.recordings)) <= 0:
            return sink.recordings
        seed = _draw_teacher_seed(settings.seed, len(sink.recordings))
        try:
            with backend.open_teacher(settings, stop, method, seed) as (hardware, teacher):
                if backend.is_physical:
                    hardware.operator.tell(format_recording_budget(missing_count, settings.nao.demonstration_time))
                for recording in record_demonstrations(
                    hardware, teacher, settings.rules, missing_count, progress, stop
                ):
                    sink.append_episode(recording)
                    hardware.operator.tell(f"Kept {len(sink.recordings)} of {episode_count}.")
        except (StoppedError, RunError) as error:
            error.add_note(f"{len(sink.recordings)} demonstrations are saved. The same command resumes the recording.")
            raise
        return sink.recordings


def record_from_policy(
    settings: Settings,
    backend: Backend,
    policy: Policy,
    episode_count: int,
    open_sink: OpenSink,
    progress: Progress,
    stop: Stop,
) -> Sequence[RawEpisode]:
    """Record `policy` until the sink holds `episode_count` episodes, and return all of them."""
    if backend.is_physical:
        raise InputError("--from records only in the simulator or on a Gymnasium task. Add --backend sim.")
    with open_sink(backend.get_origin()) as sink, backend.open_environment(settings, stop) as environment:
        stored_count = len(sink.recordings)
        rng = _create_attempt_rng(settings.seed, stored_count)
        for recording in record_policy_episodes(environment, policy, episode_count - stored_count, rng, progress):
            sink.append_episode(recording)
        return sink.recordings


def collect_demonstrations(
    settings: Settings,
    read_file: Callable[[], Sequence[RawEpisode]],
    read_shipped: Callable[[], Sequence[RawEpisode]],
    open_simulated_teacher: OpenTeacher,
    progress: Progress,
    stop: Stop,
) -> Sequence[RawEpisode]:
    """Return the demonstrations of `training.demos`. Without that file, the game uses the simulated teacher's.

    The shipped recordings of that teacher are used first, if the rig and the arm's rules are the default ones.
    """
    if settings.training.demos:
        demonstrations = read_file()
        check_single_source(settings.training.demos, demonstrations)
        return demonstrations
    check_demonstration_count(settings)
    count = 0 if settings.env else settings.demos.first or settings.training.teacher_demos
    game, default = settings.game, Settings()
    is_default_rig = (settings.sim, game.arm, game.joints) == (default.sim, default.game.arm, default.game.joints)
    recordings = list(read_shipped()[:count]) if is_default_rig and count else []
    if missing_count := count - len(recordings):
        with open_simulated_teacher(_draw_teacher_seed(settings.seed, len(recordings))) as (hardware, teacher):
            recordings += record_demonstrations(hardware, teacher, settings.rules, missing_count, progress, stop)
    return recordings


def count_steps(episodes: Sequence[RawEpisode], step_time: float) -> int:
    """Return the total number of steps. Recordings of the game are resampled every `step_time` s."""
    return sum(
        len(episode.rewards) if isinstance(episode, GymTrajectory) else len(resample_recording(episode, step_time)) - 1
        for episode in episodes
    )


def _draw_teacher_seed(seed: int, stored_count: int) -> int:
    return int(_create_attempt_rng(seed, stored_count).integers(2**63))


def _create_attempt_rng(seed: int, stored_count: int) -> np.random.Generator:
    """Include `stored_count` in the seed, so that a resumed recording does not repeat an attempt."""
    return np.random.default_rng([seed, stored_count])
