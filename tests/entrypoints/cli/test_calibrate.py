"""The `probe`, `calibrate` and `setup` commands."""

import io

import attrs
import pytest

from adapters.storage import episode_csv
from adapters.storage.episode_files import read_recordings
from adapters.storage.rig_files import read_run
from adapters.storage.settings_file import read_table
from application.settings.layers import resolve
from tests.support.calibration import get_demonstrations, get_probes, get_short_string_probe


@pytest.fixture
def run_command(naocup, monkeypatch):
    def run_with_input(command_line, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return naocup(*command_line.split())

    return run_with_input


def write_episodes(path, recordings):
    path.parent.mkdir(exist_ok=True)
    for number, recording in enumerate(recordings, 1):
        episode_csv.append_episode(path, number, recording)


def test_calibrate_writes_config_and_validates_on_held_out_episodes(run_command, tmp_path):
    write_episodes(tmp_path / "episodes.csv", get_demonstrations())
    write_episodes(tmp_path / "probes.csv", get_probes()[:1])
    assert run_command("calibrate probes.csv probes.csv --out fit.toml")[0] == 2
    result = run_command("calibrate episodes.csv probes.csv --out new/fit.toml --json")[1]
    assert result["string_length"] == pytest.approx(0.185, abs=0.003)
    assert result["tracker_latency"] == pytest.approx(0.095, abs=0.01)
    assert (result["episodes"], result["origin"]) == (4, "simulated")
    assert (result["excluded_other_origin"], result["excluded_other_rig"]) == (0, 0)
    assert (result["left_out"], result["changes"], result["unexplained"]) == ([3], [], [])
    assert result["prediction_error"] < 0.5 * result["uncalibrated_error"]
    assert resolve(read_table(tmp_path / "new/fit.toml")).model.string_length == result["string_length"]
    assert (tmp_path / "new/fit.png").read_bytes().startswith(b"\x89PNG")


def test_probe_appends_to_episode_file(run_command, tmp_path):
    run_command("probe --out probes.csv --set game.max_steps=10")
    result = run_command("probe --out probes.csv --episodes 1 --set game.max_steps=10 --json")[1]
    assert result == {"file": "probes.csv", "played": 1, "episodes": 3}
    assert [recording.notes["probe"] for recording in read_recordings(tmp_path / "probes.csv")] == [1, 1, 1]


def test_calibrate_uses_run_settings_and_robot_episodes_only(run_command, tmp_path):
    write_episodes(tmp_path / "run/demonstrations.csv", [get_short_string_probe()])
    write_episodes(tmp_path / "run/experience.csv", [attrs.evolve(get_probes()[0], origin="virtual")])
    (tmp_path / "run/settings.toml").write_text("[rig]\ncup_mass = 0.04\n")
    assert "Fitted to 1 episode." in run_command("calibrate run --out fit.toml")[1]
    settings = resolve(read_table(tmp_path / "fit.toml"))
    assert (settings.rig.cup_mass, settings.model.string_length) == pytest.approx((0.04, 0.185), abs=0.004)


def test_read_run_returns_newest_complete_episodes(tmp_path):
    path = tmp_path / "experience.csv"
    write_episodes(path, [attrs.evolve(get_demonstrations()[0], notes={"n": n}) for n in range(5)])
    (tmp_path / "settings.toml").touch()
    path.write_bytes(path.read_bytes().rstrip())
    assert [recording.notes["n"] for recording in read_run(tmp_path, 2)[2]] == [3, 4]
    path.write_bytes(path.read_bytes()[:-300])
    assert [recording.notes["n"] for recording in read_run(tmp_path, 2)[2]] == [2, 3]
    assert len(read_run(tmp_path, 9)[2]) == 4


@pytest.mark.parametrize("command", ["setup --string-cm 17", "calibrate episodes.csv"])
@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--out mine.toml", "exists"),
        ("--out photo.toml", "photo.png exists"),
        ("--out mine.toml --config mine.toml --overwrite", "input"),
        ("--out episodes.csv --overwrite", "ends in .toml"),
        ("--out mine.toml/new.toml", "not a directory"),
    ],
)
def test_existing_files_are_not_overwritten(run_command, tmp_path, command, flags, reason):
    names = {"mine.toml", "photo.png", "episodes.csv"}
    for name in names:
        (tmp_path / name).write_text("# mine")
    status, _, errors = run_command(f"{command} {flags}")
    assert status == 2
    assert reason in errors
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "# mine")


def test_setup_prompts_for_measurements_and_derives_start_pose(run_command, tmp_path):
    (tmp_path / "rig.toml").touch()
    run_command("setup --out rig.toml --overwrite", "\n\n\n\n\n\n17,5\n12.8 -1 4\n12.8 8.5 9.5\n\n\nno\n")
    settings = resolve(read_table(tmp_path / "rig.toml"))
    assert (settings.rig.string_length, settings.sim.string_length, settings.rig.velcro) == (0.175, 0.175, False)
    assert (settings.game.arm.RWristYaw.start_deg, settings.game.arm.RWristYaw.range_deg) == (-30, (-66, 65))
    assert (tmp_path / "rig.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("flags", "stdin"), [("", ""), ("", "eleven\n"), ("--string-cm 40", "")])
def test_setup_writes_nothing_for_invalid_input(run_command, tmp_path, flags, stdin):
    assert run_command(f"setup --out rig.toml {flags}", stdin)[0] == 2
    assert not list(tmp_path.iterdir())
