from contextlib import nullcontext
from pathlib import Path

import attrs
import pytest

from application.run_evaluation import EvaluationRequest, evaluate_run, play_on_robot
from application.settings.layers import resolve, revise_settings
from application.stop import Stop
from domain.errors import InputError, StoppedError
from tests.support.backend_fakes import ConstantPolicy, FakeBackend, FakeRobot, InMemoryEvaluationLog, NullProgress

SETTINGS = resolve({"game": {"max_steps": 2}})
REQUEST = EvaluationRequest(Path("run"), episode_count=3)


class InMemoryStorage:
    def __init__(self, *, has_archive=True):
        self.evaluations, self.logs, self._has_archive = [], {}, has_archive

    def open_archive(self):
        if not self._has_archive:
            raise InputError("Not a run.")
        return self

    def open_log(self, path):
        return nullcontext(self.logs.setdefault(path, InMemoryEvaluationLog()))

    def compute_policy_fingerprint(self):
        return "fingerprint"

    def read_identity(self):
        return SETTINGS, "simulated", "0.1.0"

    def append_evaluation(self, evaluation):
        self.evaluations.append(evaluation)


def run_evaluation(request, storage, *, is_physical, settings=SETTINGS):
    backend = FakeBackend(FakeRobot(settings), is_physical=is_physical)
    ports = (backend, storage.open_archive, storage.open_log, NullProgress(), Stop())
    return evaluate_run(request, ConstantPolicy(), settings, *ports)


def test_simulated_score_is_stored_with_the_changed_settings():
    settings = revise_settings(SETTINGS, {"rig_name": "easy", "game": {"max_steps": 3}})
    storage = InMemoryStorage()
    score = run_evaluation(attrs.evolve(REQUEST, seed=7), storage, is_physical=False, settings=settings)
    assert (score.episodes, score.success_rate, score.median_steps) == (3, 0, 3)
    assert score.miss_causes == {"too low": 3}
    (stored,) = storage.evaluations
    assert (stored.policy, stored.seed, stored.mean_return) == ("fingerprint", 7, score.mean_return)
    assert stored.first_attempt_rate == score.first_attempt_rate == 0
    assert (stored.changes, storage.logs) == ({"rig_name": "easy", "game.max_steps": "3"}, {})


def test_lone_policy_is_scored_without_storage():
    storage = InMemoryStorage(has_archive=False)
    assert run_evaluation(REQUEST, storage, is_physical=False).episodes == 3
    assert storage.evaluations == []


def test_physical_backend_logs_the_default_robot_episode_count():
    storage = InMemoryStorage()
    assert run_evaluation(EvaluationRequest(Path("run")), storage, is_physical=True).episodes == 50
    assert (len(storage.logs[Path("run/evaluation-real")].recordings), storage.evaluations) == (50, [])


@pytest.mark.parametrize(
    ("changes", "is_physical", "flag"),
    [
        ({"seed": 1}, True, "--seed"),
        ({"output_directory": Path()}, False, "--out"),
        ({"policy_source": None}, True, "out=DIRECTORY"),
    ],
)
def test_unused_or_missing_argument_is_rejected(changes, is_physical, flag):
    with pytest.raises(InputError, match=flag):
        run_evaluation(attrs.evolve(REQUEST, **changes), InMemoryStorage(), is_physical=is_physical)


def test_model_is_logged_beside_its_file():
    run_evaluation(EvaluationRequest(Path("models/sac.onnx"), 1), storage := InMemoryStorage(), is_physical=True)
    assert list(storage.logs) == [Path("models/sac-evaluation-real")]


def test_each_playback_on_a_robot_has_a_new_log():
    storage = InMemoryStorage()

    def play(policy):
        ports = (FakeBackend(FakeRobot(SETTINGS)), storage.logs.__contains__, storage.open_log, NullProgress(), Stop())
        return play_on_robot(Path("run"), 2, policy, SETTINGS, *ports)

    with pytest.raises(StoppedError, match="The episodes are saved in"):
        play(ConstantPolicy(StoppedError("Stopped.")))
    assert play(ConstantPolicy())[0].episodes == 2
    recording_counts = {str(path): len(log.recordings) for path, log in storage.logs.items()}
    assert recording_counts == {"run/play-real-1": 0, "run/play-real-2": 2}
