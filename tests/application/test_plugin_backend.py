"""`--backend MODULE:FACTORY`: one file in the working directory adds a backend."""

import shutil
import sys
from pathlib import Path

import pytest

from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import InputError, RunError
from entrypoints import wiring

STORED_RUN = Path(__file__).parents[1] / "adapters/storage/format_1/run"
BACKEND = "--backend=my_robot:open_robot"
SMALL = ("--preset=td3", "--set=training={teacher_demos=0, planned_openings=0, film=false}", "--set=game.max_steps=2")
PLUGIN_SOURCE = """
from contextlib import contextmanager

from tests.support.backend_fakes import FakeRobot

robots = []


@contextmanager
def open_robot(settings, stop):
    robots.append(FakeRobot(settings, "virtual", verdicts=[True, False]))
    yield robots[-1].hardware
"""


@pytest.fixture(autouse=True)
def plugin_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    (path := tmp_path / "my_robot.py").write_text(PLUGIN_SOURCE)
    yield path
    sys.modules.pop("my_robot", None)


def get_robots():
    return sys.modules["my_robot"].robots


def test_plugin_trains_resumes_and_is_imported_only_when_the_flag_names_it(naocup):
    status, output, _ = naocup("train", BACKEND, *SMALL, "--run=run", "--episodes=1")
    assert (status, "naocup evaluate run --backend my_robot:open_robot" in output) == (0, True)
    assert get_robots()[-1].messages[0].startswith("At most 1 episodes")
    assert get_robots()[-1].stiffness == 0
    del sys.modules["my_robot"]
    Path("partial.toml").write_text('backend = "my_robot:open_robot"')
    for command in (
        "resume run",
        "evaluate run",
        "record --from=run --out=demos.csv",
        "resume run --config=run/settings.toml",
        "evaluate run --config=partial.toml",
        "train --config=run/settings.toml",
        "record --config=partial.toml --out=demos.csv",
    ):
        status, _, errors = naocup(*command.split())
        assert (status, "add --backend my_robot:open_robot" in " ".join(errors.split())) == (2, True), command
    assert naocup("evaluate", "run", "--backend=sim", "--episodes=1")[0] == 0
    assert "my_robot" not in sys.modules
    assert naocup("resume", "run", BACKEND, "--episodes=2")[0] == 0
    assert [recording.origin for recording in wiring.read_recordings(Path("run/experience.csv"))] == ["virtual"] * 2


def test_plugin_evaluation_is_logged_with_the_verdicts_of_its_operator(naocup):
    shutil.copytree(STORED_RUN, "run")
    status, score, _ = naocup("evaluate", "run", BACKEND, "--episodes=2", "--set=game.max_steps=2", "--json")
    assert (status, score["success_rate"], score["planned"]) == (0, 0.5, 2)
    assert Path("run/evaluation-virtual/ledger.jsonl").exists()


def test_plugin_records_with_the_hand_teacher_only(naocup):
    flags = ("record", BACKEND, "--out=demos.csv", "--episodes=1", "--set=nao.demonstration_time=2")
    status, _, errors = naocup(*flags, "--teacher=leader")
    assert (status, "--teacher leader needs --backend nao" in errors) == (2, True)
    assert naocup(*flags)[0] == 0
    (recording,) = wiring.read_recordings(Path("demos.csv"))
    assert (recording.origin, recording.success) == ("virtual", True)
    assert 2 < recording.joints.times[-1] < 4


def test_arm_is_not_released_unless_the_operator_holds_it():
    settings = resolve({"backend": "my_robot:open_robot"})
    with wiring.create_backend(settings).open_teacher(settings, Stop(), None, 0) as (_, teacher):
        get_robots()[-1].answer = False
        with pytest.raises(RunError, match="holding the arm"):
            teacher.begin_demonstration()
        assert get_robots()[-1].stiffness > 0


def test_plugin_has_the_defaults_and_guards_of_a_robot(naocup):
    assert resolve({"backend": "my_robot:open_robot"}).rehearsal.enabled
    Path("study.toml").write_text('backend = "my_robot:open_robot"\n[study]\ntitle = "T"')
    for command, message in (
        (f"train {BACKEND} --preset=default", "episodes on the robot"),
        (f"train {BACKEND} --unattended", "nao.unattended would have no effect"),
        (f"tune {BACKEND} --out=tuned.toml", "robot"),
        ("study study.toml --out=study", "robot"),
    ):
        status, _, errors = naocup(*command.split())
        assert (status, message in " ".join(errors.split())) == (2, True), errors
    assert "my_robot" not in sys.modules


@pytest.mark.parametrize(
    ("backend", "extra_source", "message"),
    [
        ("my_robot", "", "must be one of sim, nao, gym, or MODULE:FACTORY"),
        ("absent_robot:open_robot", "", "No module named 'absent_robot'"),
        ("my_robot:absent", "", "has no attribute 'absent'"),
        ("my_robot:open_robot", "def", "SyntaxError"),
        ("my_robot:open_robot", "raise SystemExit('No driver.')", "No driver."),
        ("my_robot:open_robot", "def open_robot(): ...", "takes 0 positional arguments"),
        ("my_robot:open_robot", "def open_robot(*_): ...", "must return a context manager"),
        ("my_robot:open_robot", "open_robot = contextmanager(lambda *_: (yield 1))", "Hardware, not int"),
        ("my_robot:open_robot", "FakeRobot = lambda *_, **__: 1 / 0", "ZeroDivisionError"),
        ("my_robot:open_robot", "class FakeRobot(FakeRobot): halt = None", "Hardware.arm has no method halt"),
    ],
)
def test_broken_plugin_is_reported_as_bad_input(naocup, plugin_path, backend, extra_source, message):
    plugin_path.write_text(PLUGIN_SOURCE + extra_source)
    status, _, errors = naocup("train", f"--backend={backend}", "--run=run")
    assert (status, message in " ".join(errors.split()), "Traceback" in errors) == (2, True, False), errors
    assert not Path("run").exists()


def test_origin_must_be_known_and_constant(plugin_path):
    plugin_path.write_text(PLUGIN_SOURCE.replace('"virtual"', '["lab", "virtual", "real"][len(robots)]'))
    backend = wiring.create_backend(settings := resolve({"backend": "my_robot:open_robot"}))
    with pytest.raises(InputError, match="not 'lab'"):
        backend.get_origin()
    assert backend.get_origin() == "virtual"
    with pytest.raises(RunError, match="must be virtual, not 'real'"), backend.open_hardware(settings, Stop()):
        pass
