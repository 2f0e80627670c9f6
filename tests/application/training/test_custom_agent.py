"""An agent from one new file trains, resumes, rehearses and is evaluated through the Python API."""

import pytest

from domain.errors import InputError
from entrypoints.jobs.evaluation import evaluate
from entrypoints.jobs.training import resume, train
from tests.support.random_search_agent import RandomSearchAgent
from tests.support.training_fakes import skip_report

REHEARSAL = (
    "preset=rehearse",
    "rehearsal={calibrate=false, worlds=1}",
    "training={steps=6, teacher_demos=0, practice_worlds=0}",
)


def test_custom_agent_is_refused_in_batched_practice(settings_with, tmp_path):
    with pytest.raises(InputError, match="practice_worlds = 0"):
        train(settings_with("training.teacher_demos=0"), tmp_path / "run", agent_factory=RandomSearchAgent)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("assignments", [("env=Pendulum-v1",), (*REHEARSAL, "game.max_steps=3")])
def test_custom_agent_trains_and_resumes(settings_with, tmp_path, assignments):
    settings = settings_with(*assignments, "training={episodes=2, test_every=1, test_episodes=1}")
    options = {"agent_factory": RandomSearchAgent, "report_writer": skip_report}
    run = train(settings, tmp_path / "run", **options).run
    with pytest.raises(InputError, match="agent_factory"):
        resume(run)
    assert resume(run, {"training": {"episodes": 4}}, **options).result.episodes == 4
    with pytest.raises(InputError, match="agent_factory"):
        evaluate(run)
    assert evaluate(run, agent_factory=RandomSearchAgent, episodes=1).episodes == 1
    assert (run / "evaluations.jsonl").exists()
