import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from entrypoints import wiring

ROOT = Path(__file__).parents[3]
STORED_RUN = ROOT / "tests/adapters/storage/format_1/run"


def test_runs_of_every_status_are_listed(naocup):
    assert naocup("runs")[:2] == (0, "No runs found.\n")
    for name in ("finished", "running", "study/runs/stopped", "damaged", "no-settings"):
        shutil.copytree(STORED_RUN, f"runs/{name}")
    with Path("runs/study/runs/stopped/log.jsonl").open("a") as log:
        log.write('{"event": "training"}\n{"best": true, "event": "test", "lev')
    Path("runs/running/settings.toml").write_text(
        (STORED_RUN / "settings.toml").read_text().replace("seed = 0", "seed = 7")
    )
    Path("runs/damaged/settings.toml").write_text("seed = ")
    Path("runs/no-settings/settings.toml").unlink()
    with wiring.open_run(Path("runs/running")):
        runs = {Path(run["run"]).name: run for run in naocup("runs", "--json")[1]["runs"]}
    assert {name: run["status"] for name, run in runs.items()} == {name: name for name in runs} | {
        "no-settings": "damaged"
    }
    assert (len(runs), runs["running"]["seed"], runs["finished"]["seed"]) == (5, 7, 0)
    assert runs["stopped"]["score"] == runs["finished"]["score"]
    assert runs["finished"]["score"]["mean_return"] == -9.44
    status, output, _ = naocup("runs", "--status=damaged")
    assert (status, output.count("\n"), "not valid TOML" in output) == (0, 5, True)


@pytest.mark.usefixtures("no_training_report")
def test_new_runs_are_scored_filtered_and_compared(naocup):
    training = "--set=training={test_every=1, test_episodes=1, random_steps=1000}"
    _, result, _ = naocup("train", "--run=runs/a", "--env=Pendulum-v1", "--episodes=2", training, "--json")
    (run,) = naocup("runs", "--where=env=Pendulum-v1", "--json")[1]["runs"]
    assert (run["status"], run["score"]["mean_return"]) == ("finished", round(result["best_test_return"], 2))
    evaluation = naocup("evaluate", "runs/a", "--episodes=1", "--json")[1]
    assert naocup("runs", "--json")[1]["runs"][0]["score"]["mean_return"] == evaluation["mean_return"]
    assert naocup("runs", "--where=seed=5", "--json")[1] == {"runs": []}
    assert naocup("runs", "--diff", "runs/a", STORED_RUN, "--json")[1]["differences"]["env"] == ["Pendulum-v1", ""]


@pytest.mark.parametrize(
    "arguments",
    ["missing", "--where=sed=1", "--where=seed=one", "--rig=steep", "--status=done", "--min-success=95", "--diff . ."],
)
def test_invalid_arguments_are_refused(naocup, arguments):
    assert naocup("runs", *arguments.split())[0] == 2


def test_listing_does_not_import_torch():
    code = "import sys; from entrypoints.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, "-c", code, "runs", STORED_RUN], env=environment, text=True)
    assert "finished" in output
