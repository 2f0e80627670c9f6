"""Every explicit setting either takes effect or is rejected."""

import tomllib
from pathlib import Path

import attrs
import gymnasium
import pytest

from adapters.storage.episode_files import read_recordings, write_episodes
from application.settings.layers import resolve
from application.settings.usage import check_training_settings
from application.studies.plan import plan_study
from domain.errors import InputError
from entrypoints.cli.options import NO_OPTIONS
from entrypoints.jobs.evaluation import load_policy_and_settings
from entrypoints.jobs.recording import SHIPPED, load_demonstrations
from entrypoints.jobs.session import Session

STORED_RUN = Path(__file__).parents[2] / "adapters/storage/format_1/run"
GAME = "entrypoints.gym:NaoBallInCup-v0"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --env Pendulum-v1 --rig hard", "rig_name would have no effect"),
        ("train --env Pendulum-v1 --config rig.toml", "rig.string_length would have no effect"),
        ("train --learner 127.0.0.1:1", "add --backend nao"),
        ("train --preset power --set learner.n_step=3", "learner.n_step would have no effect"),
        ("train --preset power --set training.random_steps=3", "training.random_steps would have no effect"),
        ("train --env Pendulum-v1 --set training.teacher_demos=3", "applies to the game"),
        ("train --set search.noise=0.1", "search.noise would have no effect"),
        ("train --set rehearsal.probes=3", "rehearsal.probes would have no effect"),
        ("train --demos d.csv --set training.teacher_demos=0", "come from training.demos"),
        ("train --set demos.first=11", "there are 10 demonstrations"),
        ("train --env Pendulum-v1 --set demos.first=3", "there are 0 demonstrations"),
        ("tune --env Pendulum-v1 --rig hard --out t.toml", "rig_name would have no effect"),
        ("record --out d.csv --set training.episodes=3", "only to training"),
        ("record --out d.csv --preset td3", "only to training"),
        ("evaluate RUN --set training.exploration_noise=0.5", "only to training"),
        ("evaluate RUN --set seed=12", "Use --seed"),
        ("evaluate RUN --set throw.tries=1", "throw.tries would have no effect"),
        ("evaluate RUN --learner 127.0.0.1:1", "add --backend nao"),
        ("evaluate RUN --backend nao --set sim.string_length=0.2", "applies to the simulator"),
        ("evaluate RUN --backend nao --seed 3", "--seed would have no effect"),
        ("play RUN --set backend=nao", "only in the simulator"),
    ],
)
def test_ineffective_setting_is_rejected(naocup, tmp_path, command, message):
    (tmp_path / "rig.toml").write_text("rig.string_length = 0.2")
    status, _, errors = naocup(*(STORED_RUN if word == "RUN" else word for word in command.split()))
    assert (status, message in " ".join(errors.split())) == (2, True), errors
    assert [path.name for path in tmp_path.iterdir()] == ["rig.toml"]


def test_rig_override_applies_to_the_evaluation_simulator():
    _, settings = load_policy_and_settings(STORED_RUN, {"rig": {"cup_rim_radius": 0.036, "cup_base_radius": 0.034}})
    assert (settings.sim.cup_rim_radius, settings.sim.cup_base_radius) == (0.036, 0.034)


@pytest.mark.parametrize(
    ("variant", "expected_count"),
    [
        ("", 10),
        ('training.demos = ""', 0),
        ("demos.first = 3", 3),
        ("training.teacher_demos = 2", 2),
        (f"training.demos = '{SHIPPED}'\ndemos.first = 4", 4),
    ],
    ids=["default", "none", "first", "teacher", "file"],
)
def test_variant_loads_the_stated_demonstration_count(variant, expected_count):
    _, (cell,) = plan_study(tomllib.loads(f'[[variant]]\nname = "a"\n{variant}'), NO_OPTIONS.build_layers({}))
    assert len(load_demonstrations(cell.build_run_settings(1), Session())) == expected_count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid.demos.first = [0, 3]", "ambiguous"),
        ("grid.demos.first = [3, 11]", "there are 10"),
        ("training.demos = 'd.csv'\ngrid.training.teacher_demos = [0, 3]", "come from training.demos"),
        ("env = 'Pendulum-v1'\ngrid.rig_name = ['easy', 'hard']", "rig_name would have no effect"),
        ("env = 'Pendulum-v1'\ngame.max_steps = 5", "game.max_steps would have no effect"),
    ],
)
def test_study_rejects_an_ineffective_variant_key(text, message):
    with pytest.raises(InputError, match=message):
        plan_study(tomllib.loads(text))


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"origin": "real"}, "1 simulated and 1 real"), ({"notes": {"rig_string_length": 0.14}}, "mixes rigs")],
)
def test_demonstrations_of_mixed_origin_or_rig_are_rejected(tmp_path, changes, message):
    first = attrs.evolve(read_recordings(SHIPPED)[0], notes={"rig_string_length": 0.16})
    write_episodes(tmp_path / "d.csv", [first, attrs.evolve(first, **changes)])
    with pytest.raises(InputError, match=message):
        load_demonstrations(resolve({"training": {"demos": str(tmp_path / "d.csv")}}), Session())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"backend": "nao"}}, "cannot use the backend nao"),
        ({"settings": {"env": "Pendulum-v1"}}, "cannot use the backend gym"),
        ({"backend": "nao", "render_mode": "rgb_array"}, "needs the simulator"),
        ({"out": "episodes.csv"}, "only to a robot"),
        ({"preset": "power"}, "played in steps"),
        ({"preset": "td3"}, "only to training"),
        ({"settings": {"training.episodes": 5}}, "only to training"),
        ({"settings": {"seed": 5}}, "reset"),
    ],
)
def test_gymnasium_task_rejects_unsupported_settings(arguments, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(GAME, **arguments)


@pytest.mark.parametrize(
    "file_table",
    [
        {"preset": "original", "game": {"steady_clock": False, "period": 0.25}},
        {"preset": "openings", "training": {"planned_openings": 0, "planned_steps": [6]}},
    ],
    ids=["run-of-0.1.0", "output-of-tune"],
)
def test_unused_keys_are_accepted_only_where_naocup_wrote_them(file_table):
    check_training_settings(resolve({"env": "Pendulum-v1"}, file_table))
    with pytest.raises(InputError, match=r"game\.max_steps"):
        check_training_settings(resolve({"env": "Pendulum-v1"}, file_table, {"game": {"max_steps": 7}}))
