"""`tune` processes that tests kill. They are forked from a single-threaded server that has imported this module."""

import functools
import itertools
import multiprocessing
import os
import signal
import time
from contextlib import contextmanager

import attrs
import numpy as np
import optuna
import sqlalchemy

from application.stop import Stop
from application.tuning.tune import TuningRequest, tune_settings
from application.workers import SerialPool
from entrypoints.wiring.tuning import create_tuning_ports, open_tuning_study
from tests.support.experiments import NULL_PROGRESS, FakeExecutor, create_plan, run_search, score_by_noise

CONTEXT = multiprocessing.get_context("forkserver")

# Trigger the lazy imports of Optuna and Numba once in the server, instead of in every forked process.
optuna.storages.RDBStorage("sqlite://").engine.dispose()
create_plan().sample_world(np.random.default_rng(0))


@contextmanager
def start_process(function, *arguments):
    CONTEXT.set_forkserver_preload([__name__])
    process = CONTEXT.Process(target=function, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def run_journaled_search(directory):
    """Run three trials in a SQLite study, and append each stage to `directory / "journal"`."""

    def run_stage(stage):
        with (directory / "journal").open("a") as file:
            file.write(f"{stage.trial_number} {stage.scoring_seed}\n")
        return score_by_noise(stage)

    return run_search(functools.partial(open_tuning_study, directory / "tuned.toml", None), 3, run_stage)


def run_search_until_write(directory, write_count):
    """Call `run_journaled_search`, and kill this process after `write_count` SQL writes."""
    counter = itertools.count(1)

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
    def kill_process(_connection, _cursor, statement, *_rest):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA")) and next(counter) == write_count:
            os.kill(os.getpid(), signal.SIGKILL)

    run_journaled_search(directory)


def run_shared_study(directory, storage_url, compute_score):
    """Run `tune` with four trials on the server at `storage_url`, with a `FakeExecutor` in this process."""
    request, executor = TuningRequest(4, 1, storage=storage_url), FakeExecutor(compute_score)
    ports = create_tuning_ports(directory / "shared.toml", request, [], executor, None, NULL_PROGRESS, Stop())
    ports = attrs.evolve(ports, pool=SerialPool(), render_report=lambda _summary: b"")
    return tune_settings(request, [{"env": "Pendulum-v1"}], ports)


def run_shared_study_until_stage(directory, storage_url, stage_count, is_blocked):
    """Call `run_shared_study`. In stage number `stage_count`, set the event `is_blocked` and wait to be killed."""
    counter = itertools.count(1)

    def compute_score(_run_directory, settings):
        if next(counter) == stage_count:
            is_blocked.set()
            time.sleep(600)
        return settings.learner.discount

    run_shared_study(directory, storage_url, compute_score)
