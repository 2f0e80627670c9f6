"""The stage transitions of a rehearsal, on in-memory ports."""

from contextlib import nullcontext

import attrs
import numpy as np
import pytest

from application.calibration.probe import PROBE_NOTE
from application.rehearsal.rehearsal import Rehearsal, RehearsalDependencies
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import EpisodeCutError, InputError, RunError
from domain.game.recording import Command, Recording, Samples, StepRecord
from domain.game.scaling import ActionScaling
from entrypoints.jobs.session import Session
from tests.support.random_search_agent import RandomSearchAgent
from tests.support.training_fakes import BanditTask, MemoryRun

SETTINGS = resolve(
    {
        "preset": "rehearse",
        "rehearsal": {"probes": 1, "worlds": 2, "further_steps": 2, "tries": 2, "catches_in_a_row": 3},
        "training": {"episodes": 6, "steps": 4, "test_every": 2, "test_episodes": 1},
    }
)


def create_recording(success=False, notes=None):
    """Return a one-step episode of a motionless arm."""
    pose = ActionScaling(SETTINGS.game).start_pose
    first, second = (
        StepRecord(time, Samples(np.array([time]), pose[None]), Samples(np.array([time]), np.array([[0.7, time, 0.1]])))
        for time in (0.0, 0.25)
    )
    return Recording((first, attrs.evolve(second, command=Command(0.0, pose))), success, "simulated", notes or {})


@attrs.define
class FakeRobot:
    catches: bool = True
    is_hot: bool = False
    is_physical: bool = False
    origin: str = "simulated"

    def open_session(self, settings, last_recording):
        return nullcontext()

    def play_probe(self, seed):
        return create_recording(notes={PROBE_NOTE: 1.0}), None

    def play_policy(self, policy, seed):
        return create_recording(self.catches), None

    def needs_cooling(self):
        return self.is_hot


@attrs.define
class FakeCalibrator:
    """Each fit lengthens the string by 1 mm."""

    drift_results: list[bool] = attrs.field(factory=list)
    fails: bool = False
    batch_sizes: list[int] = attrs.field(factory=list)

    def fit_models(self, recordings, settings):
        if self.fails:
            raise InputError("Too few measurements.")
        self.batch_sizes.append(len(recordings))
        return [attrs.evolve(settings.model, string_length=0.16 + 0.001 * len(self.batch_sizes))] * len(recordings)

    def list_unexplained(self):
        return ()

    def has_drifted(self, recordings, rules):
        return bool(self.drift_results and self.drift_results.pop(0))


def rehearse(robot, calibrator=None, run=None, demonstrations=(), agent_factory=RandomSearchAgent, settings=SETTINGS):
    task = BanditTask(SETTINGS.game.observation_size, len(SETTINGS.game.joints))
    dependencies = RehearsalDependencies(
        robot=robot,
        calibrator=calibrator or FakeCalibrator(),
        open_simulation=lambda _: nullcontext((task, None)),
        agent_factory=agent_factory,
        load_earlier_run=lambda: None,
        store=run,
        progress=Session().progress,
        stop=Stop(),
    )
    return Rehearsal(settings, demonstrations, dependencies).run()


def run_rehearsal(robot, calibrator=None, run=None, **options):
    run = run or MemoryRun()
    rehearse(robot, calibrator, run, **options)
    return run


def get_episode_kinds(run):
    return [row.kind for row in run.episode_rows]


@pytest.mark.parametrize(("is_physical", "expected_count"), [(False, 4), (True, 5)])
def test_consecutive_catches_end_the_run_and_only_a_physical_robot_is_retested(is_physical, expected_count):
    robot = FakeRobot(is_physical=is_physical)
    run = run_rehearsal(robot)
    assert get_episode_kinds(run) == ["probe", "test", "test", "test"]
    assert run_rehearsal(robot, run=run).count_episodes() == expected_count


@pytest.mark.parametrize(
    ("catches", "is_hot", "expected_count"), [(True, True, 1), (False, False, 3), (False, True, 5)]
)
def test_practice_follows_a_miss_after_all_trials_or_during_cooling(catches, is_hot, expected_count):
    assert run_rehearsal(FakeRobot(catches, is_hot)).checkpoint["rehearsal"]["practices"] == expected_count


def test_drift_triggers_a_probe_and_recreates_the_agent_with_the_new_fit():
    string_lengths = []

    def create_agent(inputs):
        string_lengths.append(inputs.settings.model.string_length)
        return RandomSearchAgent(inputs)

    run = run_rehearsal(FakeRobot(), FakeCalibrator([True]), agent_factory=create_agent)
    assert get_episode_kinds(run) == ["probe", "test", "probe", "test", "test", "test"]
    assert string_lengths == pytest.approx([0.161, 0.162])


def test_cut_probe_is_played_again():
    cut_probe, error = attrs.evolve(create_recording(notes={PROBE_NOTE: 1.0}), cut=True), EpisodeCutError("Stopped.")

    class InterruptedRobot(FakeRobot):
        def play_probe(self, seed):
            return cut_probe, error

    run = MemoryRun()
    with pytest.raises(EpisodeCutError):
        run_rehearsal(InterruptedRobot(), run=run)
    assert get_episode_kinds(run_rehearsal(FakeRobot(), run=run))[:3] == ["cut", "probe", "test"]


def test_resuming_as_the_verdict_advises_keeps_the_streak():
    results = iter([False, False, False, False, True])

    class ImprovingRobot(FakeRobot):
        def play_policy(self, policy, seed):
            return create_recording(next(results, True)), None

    run = run_rehearsal(ImprovingRobot())
    before = dict(run.checkpoint["rehearsal"])
    extended = attrs.evolve(SETTINGS, training=attrs.evolve(SETTINGS.training, episodes=8))
    after = run_rehearsal(ImprovingRobot(), run=run, settings=extended).checkpoint["rehearsal"]
    assert (before["catches_in_a_row"], after["catches_in_a_row"]) == (1, 3)
    assert after["practices"] == before["practices"]


def test_streak_of_an_earlier_version_is_recounted():
    run = run_rehearsal(FakeRobot(catches=False))
    del run.checkpoint["rehearsal"]["policy_start"]
    run.checkpoint["rehearsal"]["catches_in_a_row"] = 3
    assert not rehearse(FakeRobot(), run=run).proven


def test_late_catch_resets_the_streak():
    class SlowRobot(FakeRobot):
        def play_policy(self, policy, seed):
            first, second = create_recording().step_records
            later = [
                attrs.evolve(second, time=0.25 * step, joints=Samples(np.array([0.25 * step]), second.joints.values))
                for step in range(1, 12)
            ]
            return Recording((first, *later), True, "simulated"), None

    state = run_rehearsal(SlowRobot()).checkpoint["rehearsal"]
    assert (state["catches_in_a_row"], state["episodes"]) == (0, 6)


def test_failed_fit_resumes_with_a_new_probe():
    run = MemoryRun()
    with pytest.raises(RunError, match="Too few"):
        run_rehearsal(FakeRobot(), FakeCalibrator(fails=True), run)
    assert get_episode_kinds(run_rehearsal(FakeRobot(), run=run))[:3] == ["probe", "probe", "test"]


@pytest.mark.parametrize(("is_physical", "expected_size"), [(False, 2), (True, 1)])
def test_builtin_teacher_is_excluded_from_the_fit_of_a_physical_backend(is_physical, expected_size):
    calibrator = FakeCalibrator()
    run_rehearsal(FakeRobot(is_physical=is_physical), calibrator, demonstrations=[create_recording()])
    assert calibrator.batch_sizes == [expected_size]
