"""Version 0.1.0 wrote the files in `format_1`. Never regenerate them: every later version must load them."""

import shutil
from pathlib import Path

import pytest

from adapters.storage.episode_files import read_recordings
from entrypoints import wiring

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["demos.csv", "demos.pkl"])
def test_format_1_demonstration_loads_completely(name):
    (recording,) = read_recordings(FORMAT_1 / name)
    assert (len(recording.joints), len(recording.ball_measurements), recording.success) == (98, 83, True)
    assert recording.ball_measurements.values[0].tolist() == [0.71774, 0.00049, 0.15031]
    assert recording.joints.values[-1].tolist() == [0.02765, -0.17816, 0, 0.17509, 0.44234]


def test_format_1_policy_returns_the_same_action():
    policy, _ = wiring.load_policy(FORMAT_1 / "run")
    assert policy(policy.normalizer.shift + 0.001).tolist() == pytest.approx([0.078021, 0.079035, 0.064147], abs=1e-5)


def test_format_1_run_resumes_evaluates_and_reports(naocup, tmp_path):
    shutil.copytree(FORMAT_1 / "run", run := tmp_path / "run")
    status, resumed, errors = naocup("resume", run, "--episodes=5", "--json")
    assert (status, resumed["episodes"], "damaged" in errors) == (0, 5, False)
    for table in ("episodes.csv", "experience.csv"):
        assert (run / table).read_text().startswith((FORMAT_1 / "run" / table).read_text())
    assert naocup("evaluate", run, "--episodes=1")[0] == 0
    assert naocup("report", run, "--out=report.html")[0] == 0
