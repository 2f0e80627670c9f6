"""Schedules the stages of trials in this process, and records their results in the shared study."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence

import attrs
import structlog

from application.tuning.plan import Plan, Stage
from application.tuning.space import Point
from application.tuning.study import Study
from application.tuning.trial import (
    COMPLETE,
    FAILED,
    PRUNED,
    STAGES,
    START,
    UNFINISHED,
    Trial,
    select_search_trials,
    should_prune,
    sort_by_score,
)
from domain.errors import InputError, NaocupError, WorkerDiedError
from domain.ports import Progress

_log = structlog.get_logger()

FINALIST_COUNT = 3  # in addition to the starting settings
_MAX_WORKER_DEATHS = 3  # per trial; the trial then fails
_POLL_INTERVAL = 1.0  # s between queries of a study that has no available trial


@attrs.frozen
class SearchLimits:
    trial_count: int  # of the whole study, including the starting settings
    deadline: float = math.inf  # s, on the scheduler's clock
    worker_count: int = 1


@attrs.frozen
class StageResult:
    score: float
    seconds: float


class TrialScheduler:
    """A scheduler without a coordinator: each process locks an unfinished trial, or else adds a new one."""

    def __init__(
        self,
        plan: Plan,
        study: Study,
        limits: SearchLimits,
        progress: Progress,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._plan, self._study, self._limits, self._progress, self._clock = plan, study, limits, progress, clock
        self._initial_points = plan.list_initial_points()
        self._locked_trials: dict[int, Trial] = {}
        self._ready: deque[int] = deque()  # numbers of locked trials with no stage in progress
        self._death_counts: Counter[int] = Counter()
        self._target_count, self._has_time_left, self._next_poll_time = limits.trial_count, True, -math.inf

    def iterate_stages(self) -> Iterator[Stage | None]:
        """Yield stages until the final ends, or None while none is available. Pass outcomes to `record_result`."""
        while True:
            if not self._ready and self._clock() >= self._next_poll_time:
                with self._study.acquire_lock():
                    trials = self._refresh_trials()
                    if not self._claim_trial(trials):
                        if not self._locked_trials and not any(map(self._is_runnable, trials)):
                            return
                        self._next_poll_time = self._clock() + _POLL_INTERVAL
            if not self._ready:
                yield None
            elif stage := self._plan_next_stage(self._locked_trials[self._ready.popleft()]):
                yield stage

    def record_result(self, stage: Stage, outcome: StageResult | NaocupError) -> Trial:
        trial = self._locked_trials[stage.trial_number]
        if isinstance(outcome, InputError) and trial.number == START:
            raise outcome  # the starting settings are invalid
        if isinstance(outcome, StageResult):
            trial = attrs.evolve(trial, scores=[*trial.scores, outcome.score], seconds=trial.seconds + outcome.seconds)
        elif isinstance(outcome, WorkerDiedError) and self._death_counts[trial.number] + 1 < _MAX_WORKER_DEATHS:
            self._death_counts[trial.number] += 1
            trial = attrs.evolve(trial, attempts=trial.attempts + 1)
            _log.warning("a worker died, and its trial is tried again", trial=trial.number)
        else:
            trial = attrs.evolve(trial, state=FAILED, reason=str(outcome))
        with self._study.acquire_lock():
            return self._save_trial(trial)

    def _plan_next_stage(self, trial: Trial) -> Stage | None:
        try:
            return self._plan.plan_next_stage(trial)
        except InputError as error:  # individually valid values conflict
            with self._study.acquire_lock():
                self._save_trial(attrs.evolve(trial, state=FAILED, reason=str(error)))
            return None

    def _save_trial(self, trial: Trial) -> Trial:
        """Save a locked trial, then queue it for its next stage or unlock it."""
        if len(trial.scores) == self._plan.seeds * STAGES:
            trial = attrs.evolve(trial, state=COMPLETE)
        elif trial.state == UNFINISHED and should_prune(trial, self._study.get_trials(), len(self._initial_points)):
            trial = attrs.evolve(trial, state=PRUNED)
        self._study.save_trial(trial)
        self._locked_trials[trial.number], self._next_poll_time = trial, -math.inf
        self._refresh_trials()
        if self._is_runnable(trial):
            self._ready.append(trial.number)
        else:
            self._study.unlock_trial(self._locked_trials.pop(trial.number))
            _log_trial(trial)
        return trial

    def _refresh_trials(self) -> list[Trial]:
        trials = self._study.get_trials()
        finalists = _list_pending_finalists(trials)
        trial_duration = max((trial.seconds for trial in finalists), default=0)
        final_duration = math.ceil(len(finalists) / self._limits.worker_count) * trial_duration
        self._has_time_left &= self._clock() + final_duration < self._limits.deadline
        self._show_progress(trials)
        return trials

    def _is_runnable(self, trial: Trial) -> bool:
        """Return whether `trial` should continue. The deadline does not apply to the final, which yields the result."""
        return trial.state == UNFINISHED and (self._has_time_left or trial.on_new_seeds)

    def _claim_trial(self, trials: Sequence[Trial]) -> bool:
        """Lock an unfinished or a new trial, and return whether one was available."""
        if unfinished := next(
            (trial for trial in trials if self._is_runnable(trial) and self._study.lock_trial(trial)), None
        ):
            _log.info("taking up an unfinished trial", trial=unfinished.number)
            trial = attrs.evolve(unfinished, attempts=unfinished.attempts + 1)
        elif new_trial := self._create_trial(trials):
            self._study.lock_trial(trial := new_trial)
        else:
            return False
        self._save_trial(trial)
        return True

    def _create_trial(self, trials: Sequence[Trial]) -> Trial | None:
        search_trials = select_search_trials(trials)
        if not search_trials or (self._has_time_left and len(search_trials) < self._target_count):
            if point := self._find_untried_point([trial.point for trial in search_trials]):
                return self._study.add_trial(point)
            self._target_count = len(search_trials)  # the space is exhausted
        if any(self._is_runnable(trial) and not trial.on_new_seeds for trial in search_trials):
            return None
        finalist = next(iter(_list_pending_finalists(trials)), None)
        return self._study.add_trial(finalist.point, finalist.number) if finalist else None

    def _find_untried_point(self, tried_points: Sequence[Point]) -> Point | None:
        """Return a point not in `tried_points`, since equal points and seeds give equal results."""
        for points in (self._initial_points, self._study.suggest_points(self._plan.start.seed)):
            if point := next((point for point in points if point not in tried_points), None):
                return point
        return None

    def _show_progress(self, trials: Sequence[Trial]) -> None:
        def count_completed(subset: Sequence[Trial]) -> float:
            stage_count = self._plan.seeds * STAGES
            return sum(len(trial.scores) / stage_count if trial.state == UNFINISHED else 1 for trial in subset)

        search_trials = select_search_trials(trials)
        best = "".join(f"best {trial.score:.3g}, by trial {trial.number}" for trial in sort_by_score(search_trials)[:1])
        self._progress.show("Trials", count_completed(search_trials), max(self._target_count, len(search_trials)), best)
        if final_trials := [trial for trial in trials if trial.final_of is not None]:
            self._progress.show(
                "Final", count_completed(final_trials), len(final_trials) + len(_list_pending_finalists(trials))
            )


def _list_pending_finalists(trials: Sequence[Trial]) -> list[Trial]:
    finalists = sort_by_score([trial for trial in trials if not trial.on_new_seeds])[:FINALIST_COUNT]
    validated_numbers = {trial.final_of for trial in trials}
    return [trial for trial in finalists if trial.number not in validated_numbers]


def _log_trial(trial: Trial) -> None:
    fields = {
        "final_of": trial.final_of,
        "score": round(trial.score, 3) if trial.scores else None,
        "seconds": round(trial.seconds),
        "reason": trial.reason or None,
    }
    _log.info(
        f"trial {trial.state}", trial=trial.number, **{key: value for key, value in fields.items() if value is not None}
    )
