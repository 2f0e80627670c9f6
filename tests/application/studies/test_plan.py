import tomllib
from pathlib import Path

import pytest

from application.studies.plan import plan_study
from domain.errors import InputError

STUDY_DIRECTORY = Path(__file__).parents[3] / "studies"
STUDY_FILE = """
learner = { n_step = 2, discount = 0.1, critics = 3 }
grid.learner.n_step = [5, 10]

[[panel]]
name = "A"
env = "Pendulum-v1"
learner.discount = 0.2
teacher.training.steps = 7

[[variant]]
name = "taught"

[[variant]]
name = "alone"
training.demos = ""
"""


def test_every_thesis_figure_has_study_file():
    plans = [plan_study(tomllib.loads(path.read_text())) for path in sorted(STUDY_DIRECTORY.glob("figure-6-*.toml"))]
    assert [study.title.partition(":")[0] for study, _ in plans] == [f"Figure 6.{n}" for n in range(1, 12)]
    assert [len(cells) for _, cells in plans] == [1, 1, 4, 8, 6, 8, 8, 5, 6, 8, 2]


def plan_game_study(name):
    study, cells = plan_study(tomllib.loads((STUDY_DIRECTORY / f"game-{name}.toml").read_text()))
    assert (len(study.seeds), study.success_threshold, {cell.settings.env for cell in cells}) == (5, 0.95, {""})
    return [cell.settings for cell in cells]


def test_demonstration_study_varies_teacher_episode_count():
    assert [run.training.teacher_demos for run in plan_game_study("demonstrations")] == [0, 1, 3, 10, 30, 100]


def test_algorithm_study_crosses_twin_critics_with_demonstrations():
    variants = [(run.learner.critics, run.training.teacher_demos > 0) for run in plan_game_study("algorithms")]
    assert variants == [(1, False), (2, False), (1, True), (2, True)]


def test_changes_override_file_but_not_variant_or_grid():
    changes = {"learner": {"n_step": 9, "critics": 1}, "training": {"demos": "mine.csv"}, "study": {"seeds": [4]}}
    study, cells = plan_study(tomllib.loads(STUDY_FILE), [changes])
    assert study.seeds == (4,)
    assert [(cell.variant, cell.settings.learner.n_step, cell.settings.training.demos) for cell in cells] == [
        ("taught, learner.n_step = 5", 5, "mine.csv"),
        ("taught, learner.n_step = 10", 10, "mine.csv"),
        ("alone, learner.n_step = 5", 5, ""),
        ("alone, learner.n_step = 10", 10, ""),
    ]
    assert {(cell.settings.learner.critics, cell.settings.learner.discount, cell.teacher) for cell in cells} == {
        (1, 0.2, None)
    }


def test_teacher_inherits_task_and_is_omitted_without_demos():
    _, (taught, _, alone, _) = plan_study(tomllib.loads(STUDY_FILE))
    assert (taught.teacher.env, taught.teacher.training.steps, alone.teacher) == ("Pendulum-v1", 7, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study.seed = [1]", "Did you mean study.seeds"),
        ("study.seeds = [1, 1]", "different seeds"),
        ("study.return_thresholds = [1, 2]", "one value per panel: expected 1, got 2"),
        ("study.success_threshold = 95", "from 0 to 1"),
        ("seed = 1", "study.seeds"),
        ("grid.learner.nstep = [1]", "Did you mean learner.n_step"),
        ("grid.learner.n_step = 5", "must list"),
        ("[panel]\nname = 'A'", "double brackets"),
        ("[[variant]]\nlearner.n_step = 5", "needs a name"),
        ("backend = 'nao'", "never plays on robots"),
        ("backend = 'not_imported:create_hardware'", "never plays on robots"),
        ("teacher.backend = 'not_imported:create_hardware'", "never plays on robots"),
        ("teacher.seed = 1\ndemos.first = 101", "Raise study.demonstrations"),
        ("\n".join(f"grid.key_{n} = [1, 2]" for n in range(40)), "the limit is 10000"),
    ],
)
def test_invalid_study_file_raises_input_error(text, message):
    with pytest.raises(InputError, match=message):
        plan_study(tomllib.loads(text))


def test_panel_key_must_affect_at_least_one_variant():
    panel = {"name": "A", "env": "Pendulum-v1", "learner": {"discount": 0.9}}
    actor_critic, search = {"name": "actor-critic"}, {"name": "search", "preset": "power"}
    _, cells = plan_study({"panel": [panel], "variant": [actor_critic, search]})
    assert cells[0].settings.learner.discount == 0.9
    with pytest.raises(InputError, match=r"learner\.discount"):
        plan_study({"panel": [panel], "variant": [search]})
