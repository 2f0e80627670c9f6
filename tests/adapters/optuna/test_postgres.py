import functools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from adapters.optuna.study import open_study
from application.tuning.trial import COMPLETE, PRUNED, select_search_trials
from domain.errors import RunError
from entrypoints.wiring.tuning import open_tuning_study
from tests.support.experiments import get_trial_number, run_search, score_by_noise
from tests.support.tuning_processes import CONTEXT, run_shared_study, run_shared_study_until_stage, start_process

psycopg = pytest.importorskip("psycopg", reason="the extra postgres is not installed")

PASSWORD = "hunter2"


@pytest.fixture(scope="module")
def server_url():
    """Start a temporary PostgreSQL server (from PATH or from Debian's directory), and yield its URL."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("there is no PostgreSQL server: install Debian's or conda-forge's package postgresql")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
        if user:
            shutil.chown(directory, user)

        def run_program(program, *arguments):
            command = [Path(initdb).with_name(program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=directory, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(directory, "password").write_text(PASSWORD)
        run_program(
            "initdb",
            "--username=ada",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "--no-locale",
            "-EUTF8",
        )
        run_program("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://ada:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


def test_authentication_error_does_not_contain_password(server_url, naocup):
    status, _, errors = naocup(
        "tune", f"--storage={server_url.replace(PASSWORD, 'sesame')}", "--out=tuned.toml", "--debug"
    )
    assert status == 1
    assert "password authentication failed" in errors
    assert "sesame" not in errors


def test_trial_of_killed_worker_is_finished_by_other_worker(server_url, tmp_path, capfd):
    is_blocked, trial_numbers = CONTEXT.Event(), []
    with start_process(run_shared_study_until_stage, tmp_path / "killed", server_url, 6, is_blocked) as process:

        def compute_score(run_directory, settings):
            process.kill()
            trial_numbers.append(get_trial_number(run_directory))
            return settings.learner.discount

        assert is_blocked.wait(120)
        trials = run_shared_study(tmp_path / "survivor", server_url, compute_score).summary.trials

    assert trial_numbers[0] == 2  # trial 1 was locked while its worker was alive
    assert [trial.attempts for trial in select_search_trials(trials)] == [1, 2, 1, 1]
    assert {trial.state for trial in trials} <= {COMPLETE, PRUNED}
    killed_stage_counts = [len(trial.scores) - trial_numbers.count(trial.number) for trial in trials]
    assert killed_stage_counts == [4, 1] + [0] * (len(trials) - 2)
    expected_finalists = [trial.number for trial in trials[1:4] if trial.state == COMPLETE]
    assert sorted(trial.final_of for trial in trials[4:]) == expected_finalists

    assert (tmp_path / "survivor/shared.toml").exists()
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and PASSWORD.encode() in file.read_bytes()]
    assert PASSWORD not in "".join(capfd.readouterr())


def test_worker_writes_nothing_after_losing_connection(server_url):
    def terminate_connections(stage):
        with psycopg.connect(server_url) as connection:
            connection.execute("SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory'")
        return score_by_noise(stage)

    open_shared_study = functools.partial(open_tuning_study, Path("tuned.toml"), server_url)
    with pytest.raises(RunError, match=r"Cannot use the study tuned at 127\.0\.0\.1"):
        run_search(open_shared_study, 1, terminate_connections)
    stages = []
    run_search(open_shared_study, 1, lambda stage: stages.append(stage) or score_by_noise(stage))
    assert len(stages) == 4


def test_connection_timeout_names_server():
    from adapters.optuna.postgres import PostgresDatabase

    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        address = f"127.0.0.1:{unresponsive_server.getsockname()[1]}"
        database = PostgresDatabase(f"postgresql://ada@{address}/db", "tuned", connect_timeout=2)
        with pytest.raises(RunError, match=f"{address}.*timeout"), open_study(database, {}):
            pass
