"""In-memory ports for the `study`, `tune`, `calibrate` and `setup` use cases."""

from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from application.evaluation import Evaluation
from application.settings.layers import resolve
from application.tuning.plan import Plan, build_starting_table
from application.tuning.search import SearchLimits, StageResult, TrialScheduler
from application.tuning.space import Interval, parse_space
from application.tuning.summary import TuningSummary
from application.tuning.trial import Trial
from domain.errors import InputError

NOISE_KEY = "training.exploration_noise"
NOISE_SPACE = {NOISE_KEY: {"low": 0.1, "high": 1.0}}
NULL_PROGRESS = SimpleNamespace(show=lambda *_arguments: None)


class MemoryConfigOutput:
    path = Path("output.toml")
    table = comment = figure = None

    def __init__(self, *, is_writable=True):
        self._is_writable = is_writable

    def check_writable(self):
        if not self._is_writable:
            raise InputError(f"{self.path} exists.")

    def write_config(self, table, comment, figure):
        self.table, self.comment, self.figure = table, comment, figure
        return Path("figure")


class FakeExecutor:
    """Trains nothing, and evaluates a run with `compute_score(run_directory, settings)`."""

    def __init__(self, compute_score=lambda _run_directory, settings: settings.seed / 4):
        self.compute_score = compute_score
        self.trained_runs = []  # (run_directory, settings) of each call

    def check_inputs(self, settings, stop, *, has_teacher):
        if settings.training.demos == "missing.csv":
            raise InputError("missing.csv does not exist.")

    def train_run(self, settings, run_directory, stop):
        self.trained_runs.append((run_directory, settings))

    def evaluate_run(self, run_directory, changes, episode_count, seed, stop):
        score = self.compute_score(run_directory, dict(self.trained_runs)[run_directory])
        return Evaluation(episode_count, score, score, None, 1, 0)

    def record_run(self, run_directory, changes, episode_count, path, stop):
        pass


class MemoryStudy:
    """Implements `Study` for one process, with a uniform random sampler over intervals."""

    location, identity = "memory", "memory"

    def __init__(self):
        self._definition, self._trials, self._locked_numbers, self._space = None, {}, set(), {}

    def open_study(self, space):
        self._space, self._locked_numbers = space, set()
        return nullcontext(self)

    def acquire_lock(self):
        return nullcontext()

    def get_definition(self):
        return self._definition

    def set_definition(self, definition):
        self._definition = dict(definition)

    def get_trials(self):
        return list(self._trials.values())

    def add_trial(self, point, final_of=None):
        self.save_trial(trial := Trial(len(self._trials), point, final_of))
        return trial

    def save_trial(self, trial):
        self._trials[trial.number] = trial

    def lock_trial(self, trial):
        was_unlocked = trial.number not in self._locked_numbers
        self._locked_numbers.add(trial.number)
        return was_unlocked

    def unlock_trial(self, trial):
        self._locked_numbers.remove(trial.number)

    def suggest_points(self, seed):
        rng = np.random.default_rng([seed, len(self._trials)])
        for _ in range(50):
            yield {key: _sample_value(dimension, rng) for key, dimension in self._space.items()}

    def compute_importance(self):
        return {}


def _sample_value(dimension, rng):
    if isinstance(dimension, Interval):
        return type(dimension.low)(rng.uniform(dimension.low, dimension.high))
    return dimension.choices[rng.integers(len(dimension.choices))]


def get_trial_number(run_directory):
    return int(run_directory.parent.name.rpartition("-")[2])


def create_plan(*layers, space=NOISE_SPACE, seed_count=1):
    table = build_starting_table(*layers)
    return Plan(table, parse_space(space, resolve(table), "space.toml"), seed_count, 10)


def score_by_noise(stage):
    """Return a synthetic score with its maximum at an exploration noise of 0.7."""
    return StageResult(1 - abs(stage.settings.training.exploration_noise - 0.7), 10.0)


def run_search(open_study, trial_count, run_stage=score_by_noise, plan=None, clock=None, **limits):
    """Run or resume a search to its end, with `run_stage` instead of training and evaluation."""
    plan = plan or create_plan()
    with open_study(plan.space) as study:
        limits = SearchLimits(trial_count, **limits)
        scheduler = TrialScheduler(plan, study, limits, NULL_PROGRESS, *filter(None, [clock]))
        for stage in filter(None, scheduler.iterate_stages()):
            scheduler.record_result(stage, run_stage(stage))
        with study.acquire_lock():
            return TuningSummary(plan, study.get_trials(), study.compute_importance())
