"""The training loop of every `Agent`."""

import copy
import time
from collections import deque
from collections.abc import Sequence

import attrs
import structlog

from application.rollout import Rollout, play_episode
from application.settings.training import TrainingSettings
from application.stop import Stop
from application.training.agent import State
from application.training.checkpoint import serialize_training_state
from application.training.ports import TrainingLog
from application.training.practice import Practice
from application.training.scoring import TestScore
from application.training.seeds import create_episode_rng, draw_episode_seed
from application.training.state import TrainingState
from application.training.time_limit import TimeLimit
from domain.errors import EpisodeCutError, OverheatedError, StoppedError
from domain.ports import Environment, Policy, Progress, RawEpisode
from domain.reports import EpisodeRow, UpdateReport

_log = structlog.get_logger()

_UPDATES_PER_ROW = 100
_PRACTICE_ROWS_PER_BATCH = 16  # a random sample, which suffices for the learning curve


@attrs.frozen
class TrainingResult:
    """The field names are keys of `--json`."""

    episodes: int  # test episodes included
    training_episodes: int
    steps: int
    updates: int
    seconds: float
    best_test_rate: float | None  # of the saved policy; None if untested, or if the task defines no success
    catches_in_a_row: int | None = None  # on the robot and at the first attempt, at the end of a rehearsal
    best_test_return: float | None = None
    saved_policy: str = "best"  # the value of `training.saved_policy`
    verdict: str | None = None  # of a rehearsal, like the next two
    proven: bool | None = None
    predicted_rate: float | None = None  # the robot's catch rate; None if the simulation cannot predict it


class Trainer:
    """Alternates episodes, updates and tests. `pending_recordings` were stored after `state` was saved.

    With `practice`, the training episodes are played in its batches, and `environment` only tests.
    """

    def __init__(
        self,
        settings: TrainingSettings,
        seed: int,
        environment: Environment,
        state: TrainingState,
        log: TrainingLog,
        display: Progress,
        stop: Stop,
        pending_recordings: Sequence[RawEpisode] = (),
        practice: Practice | None = None,
    ) -> None:
        self._settings, self._seed = settings, seed
        self._environment, self._training_log, self._display, self._stop = environment, log, display, stop
        self._state, self._agent, self._progress = state, state.agent, state.progress
        self._pending_recordings, self._practice = deque(pending_recordings), practice
        if conditions := pending_recordings[-1].notes if pending_recordings else state.progress.conditions:
            environment.restore_conditions(conditions)
        self._start_time = time.perf_counter() - state.progress.elapsed_seconds
        self._checkpoint_update_count = state.agent.get_update_count()

    def run(self) -> TrainingResult:
        try:
            if self._practice:
                self._practice.restore_batches()
            self._run_due_updates()  # pretraining, or the updates that a stop interrupted
            while (self._pending_recordings and not self._practice) or not self._is_finished():
                self._stop.check()
                if self._practice and not self._progress.active_test:
                    self._run_practice_batch(self._practice)
                else:
                    self._run_episode()
                self._run_due_updates()
        except StoppedError, EpisodeCutError:
            self._save_checkpoint()
            raise
        finally:
            if self._practice:
                self._practice.close()
        self._save_checkpoint()
        return self._build_result()

    def _is_finished(self) -> bool:
        settings, progress = self._settings, self._progress
        return (
            progress.total_episode_count >= settings.episodes
            or (progress.step_count >= settings.steps and not progress.active_test)
            or 0 < settings.patience <= progress.tests_since_best
            or (progress.last_test is not None and progress.last_test.has_passed(settings))
        )

    def _run_episode(self) -> None:
        test = self._progress.active_test
        rollout = self._run_test_episode(test) if test else self._run_training_episode()
        if rollout.cut_by and not isinstance(rollout.cut_by, OverheatedError):
            raise rollout.cut_by

    def _run_practice_batch(self, practice: Practice) -> None:
        settings, progress = self._settings, self._progress
        first_index, test_index = (
            progress.total_episode_count + 1,
            progress.training_episode_count // settings.test_every,
        )
        episodes = practice.run_batch(settings.episodes - progress.total_episode_count)
        sample = episodes.select_first(_PRACTICE_ROWS_PER_BATCH)
        outcomes = (sample.lengths.tolist(), sample.compute_total_rewards().tolist(), sample.success.tolist())
        for index, outcome in enumerate(zip(*outcomes, strict=True), first_index):
            row = self._create_episode_row(index, "train", *outcome)
            self._training_log.append_practice(row)
            progress.record_result(row)
        self._show_progress()
        if progress.training_episode_count // settings.test_every > test_index or progress.step_count >= settings.steps:
            progress.active_test = TestScore()

    def _run_training_episode(self) -> Rollout:
        agent, progress = self._agent, self._progress
        rng = create_episode_rng(self._seed, progress.episode_count + 1)
        exploration = agent.create_exploration(rng, progress)
        max_steps = exploration.max_steps
        environment = TimeLimit(self._environment, max_steps) if max_steps else self._environment
        rollout = self._load_or_play_episode(environment, exploration.policy, draw_episode_seed(rng))
        progress.training_episode_count += 1
        progress.step_count += len(rollout.episode)
        if not rollout.recording.cut:
            progress.record_result(rollout.episode)
        agent.observe_episode(rollout.episode, progress)
        self._append_episode_row(rollout, "train")
        if agent.restart_if_stalled(progress):
            progress.record_restart()
        elif progress.training_episode_count % self._settings.test_every == 0:
            progress.active_test = TestScore()
        return rollout

    def _run_test_episode(self, test: TestScore) -> Rollout:
        if self._settings.same_test_starts:
            rng = create_episode_rng(self._seed, test.episode_count + 1, self._agent.test_seed_stream)
        else:
            rng = create_episode_rng(self._seed, self._progress.episode_count + 1)
        policy = self._agent.load_policy(self._get_candidate_policy())
        rollout = self._load_or_play_episode(self._environment, policy, draw_episode_seed(rng))
        self._append_episode_row(rollout, "test")
        if not rollout.recording.cut:
            test.add_episode(rollout.episode)
        # The last test of practice runs in full, because its score decides between the final and an earlier policy.
        is_last = self._practice and self._progress.step_count >= self._settings.steps
        if test.is_over(attrs.evolve(self._settings, pass_rate=0) if is_last else self._settings):
            self._finish_test(test)
        return rollout

    def _load_or_play_episode(self, environment: Environment, policy: Policy, seed: int) -> Rollout:
        """Return the next pending recording if there is one, so that no stored episode is played twice."""
        progress = self._progress
        if self._pending_recordings:
            recording = self._pending_recordings.popleft()
            rollout = Rollout(environment.derive_episode(recording), recording)
        else:
            rollout = play_episode(environment, policy, seed)
            self._training_log.append_recording(progress.episode_count + 1, rollout.recording)
        progress.episode_count += 1
        progress.conditions = dict(rollout.recording.notes)
        progress.defines_success |= rollout.judged
        return rollout

    def _get_candidate_policy(self) -> State:
        return self._state.incumbent_policy or self._agent.get_policy_state()

    def _finish_test(self, test: TestScore) -> None:
        state, progress = self._state, self._progress
        is_best = progress.best_score is None or test.score >= progress.best_score or test.has_passed(self._settings)
        if is_best:
            progress.best_score = test.score
            progress.best_first_attempt_rate = test.first_attempt_count / test.episode_count
            if self._settings.saved_policy == "best":
                state.best_policy = copy.deepcopy(self._get_candidate_policy())  # its arrays can alias the agent's
                self._training_log.save_policy(state.best_policy)
        progress.active_test, progress.last_test = None, test
        progress.tests_since_best = 0 if is_best else progress.tests_since_best + 1
        success_rate, mean_return = test.score
        successes = f"{test.success_count}/{test.episode_count}"
        _log.info(
            "test", steps=progress.step_count, successes=successes, mean_return=round(mean_return, 2), best=is_best
        )
        if not state.incumbent_policy:
            self._agent.observe_test(success_rate, progress)
        state.incumbent_policy = None

    def _run_due_updates(self) -> None:
        agent, progress = self._agent, self._progress
        self._save_checkpoint_if_due()  # for an agent that updates in `observe_episode`
        while agent.is_update_due(progress):
            self._stop.check()
            progress.unreported_updates += agent.update(progress)
            if progress.unreported_updates.updates >= _UPDATES_PER_ROW:
                self._training_log.append_updates(progress.unreported_updates.compute_means(agent.get_update_count()))
                progress.unreported_updates = UpdateReport()
                self._show_progress()
            self._save_checkpoint_if_due()

    def _save_checkpoint_if_due(self) -> None:
        if self._agent.get_update_count() - self._checkpoint_update_count >= self._settings.checkpoint_every:
            self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        self._progress.elapsed_seconds = self._get_elapsed_seconds()
        self._checkpoint_update_count = self._agent.get_update_count()
        if self._progress.best_score is None or self._settings.saved_policy == "final":
            self._training_log.save_policy(copy.deepcopy(self._get_candidate_policy()))
        self._training_log.save_checkpoint(serialize_training_state(self._state))

    def _append_episode_row(self, rollout: Rollout, kind: str) -> None:
        episode, kind = rollout.episode, "cut" if rollout.recording.cut else kind
        outcome = (len(episode), episode.total_reward, episode.success)
        self._training_log.append_episode(self._create_episode_row(self._progress.episode_count, kind, *outcome))
        self._show_progress()

    def _create_episode_row(self, index: int, kind: str, steps: int, total_reward: float, success: bool) -> EpisodeRow:
        totals = (self._progress.step_count, self._agent.get_update_count(), round(self._get_elapsed_seconds(), 2))
        return EpisodeRow(index, kind, steps, total_reward, success, *totals)

    def _show_progress(self) -> None:
        settings, progress = self._settings, self._progress
        fraction = max(progress.total_episode_count / max(settings.episodes, 1), progress.step_count / settings.steps)
        detail = f"episode {progress.total_episode_count}{progress.format_recent_results()}"
        self._display.show("Training", min(fraction, 1.0), 1.0, detail)

    def _get_elapsed_seconds(self) -> float:
        return time.perf_counter() - self._start_time

    def _build_result(self) -> TrainingResult:
        progress = self._progress
        success_rate, mean_return = self._get_saved_policy_score() or (None, None)
        return TrainingResult(
            episodes=progress.total_episode_count,
            training_episodes=progress.training_episode_count,
            steps=progress.step_count,
            updates=self._agent.get_update_count(),
            seconds=round(progress.elapsed_seconds, 2),
            best_test_rate=success_rate if progress.defines_success else None,
            best_test_return=mean_return,
            saved_policy=self._settings.saved_policy,
        )

    def _get_saved_policy_score(self) -> list[float] | None:
        settings, progress = self._settings, self._progress
        if settings.saved_policy == "best":
            return progress.best_score
        has_changed_since_test = (
            progress.active_test
            or (self._practice is None and progress.training_episode_count % settings.test_every)
            or (self._practice is not None and progress.total_episode_count >= settings.episodes)
            or not progress.steps_since_restart
        )
        return progress.last_test.score if progress.last_test and not has_changed_since_test else None
