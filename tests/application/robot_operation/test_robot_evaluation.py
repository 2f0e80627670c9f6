from unittest import mock

import numpy as np
import pytest

from adapters.storage.evaluation_log import open_evaluation_log
from application.robot_operation.robot_evaluation import correct_verdicts, evaluate_on_robot
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import EpisodeCutError, InputError, OverheatedError, RunError, StoppedError
from tests.support.backend_fakes import ConstantPolicy, FakeBackend, FakeRobot, InMemoryEvaluationLog, NullProgress

SETTINGS = resolve({"game": {"max_steps": 3}})


class Crash(BaseException):
    pass


def run_session(log, episode_count, verdicts=(), policy=None, settings=SETTINGS, origin="real"):
    backend = FakeBackend(FakeRobot(settings, origin, verdicts))
    return evaluate_on_robot(policy or ConstantPolicy(), settings, backend, log, episode_count, NullProgress(), Stop())


def test_excluded_attempts_are_logged_and_repeated_across_sessions(tmp_path):
    for error in (EpisodeCutError("Blind."), StoppedError("Stopped."), Crash()):
        with pytest.raises(type(error)), open_evaluation_log(tmp_path) as log:
            run_session(log, 2, policy=ConstantPolicy(error))
    with (tmp_path / "ledger.jsonl").open("a") as file:
        file.write('{"attempt": 4, "ev')
    with open_evaluation_log(tmp_path) as log:
        score = run_session(log, 2, [True, False], ConstantPolicy(OverheatedError("Hot.")))
    assert (score.episodes, score.success_rate, score.excluded) == (2, 0.5, 4)
    reasons = [entry.note for entry in score.attempts if not entry.scored]
    assert reasons == ["Blind.", "Stopped.", "The program ended in mid-episode.", "Hot."]
    with open_evaluation_log(tmp_path) as log:
        assert run_session(log, None) == score


def test_episode_without_verdict_is_scored_and_can_be_corrected():
    log = InMemoryEvaluationLog()
    with pytest.raises(StoppedError):
        run_session(log, 1, [StoppedError("Stopped.")])
    assert run_session(log, 1).success_rate == 0
    with pytest.raises(InputError, match="Attempt 2"):
        correct_verdicts(log, {1: "caught", 2: "caught"})
    assert run_session(log, 1).success_rate == 0
    score = correct_verdicts(log, {1: "caught"})
    assert (score.success_rate, score.first_attempt_rate, score.corrected) == (1, 1, (1,))
    assert run_session(log, 1) == score


@pytest.mark.parametrize(
    ("key", "changes"),
    [
        ("episodes", {"episode_count": 2}),
        ("robots", {"origin": "virtual"}),
        ("weights", {"policy": ConstantPolicy(weight=1.0)}),
        ("settings", {"settings": resolve({"game": {"max_steps": 4}})}),
    ],
)
def test_resuming_with_another_plan_is_rejected(key, changes):
    run_session(log := InMemoryEvaluationLog(), 1)
    with pytest.raises(InputError, match=f"planned with other {key}"):
        run_session(log, **{"episode_count": 1, **changes})
    assert len(log.recordings) == 1


def test_miss_causes_are_stored_and_follow_corrections(tmp_path):
    with open_evaluation_log(tmp_path) as log:
        assert run_session(log, 3, [False, True, False]).miss_causes == {"too low": 2}
    with open_evaluation_log(tmp_path) as log:
        score = correct_verdicts(log, {1: "caught"})
    assert (score.miss_causes, score.corrected) == ({"too low": 1}, (1,))
    assert [entry.miss_cause for entry in score.attempts] == [None, None, "too low"]


def test_log_does_not_overwrite_an_unrelated_directory(tmp_path):
    (tmp_path / "episodes.csv").write_text("mine")
    with pytest.raises(InputError, match="not an evaluation directory"), open_evaluation_log(tmp_path):
        pass
    assert (tmp_path / "episodes.csv").read_text() == "mine"


def test_consecutive_overheating_ends_the_evaluation():
    outcomes = [np.zeros(3, np.float32), OverheatedError("Hot.")] * 5
    policy = mock.Mock(side_effect=outcomes, get_state=ConstantPolicy().get_state)
    with pytest.raises(RunError, match="5 consecutive episodes"):
        run_session(log := InMemoryEvaluationLog(), 1, policy=policy)
    assert [recording.cut for recording in log.recordings] == [True] * 5
