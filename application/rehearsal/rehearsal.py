"""The rehearsal state machine."""

import functools
import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack

import attrs
import numpy as np
import structlog

from application.calibration.practice import practice_world
from application.calibration.probe import PROBE_NOTE
from application.miss_diagnosis import explain_failed_swings
from application.primitives.throw_settings import adapt_for_practice
from application.rehearsal.calibrator import Calibrator
from application.rehearsal.practice import PracticeLog, RandomizedEnvironment
from application.rehearsal.robot import PlayedEpisode, Robot
from application.rehearsal.state import RehearsalState, Stage, deserialize_rehearsal_state, serialize_rehearsal_state
from application.rehearsal.verdict import Evidence, build_verdict, is_first_attempt_catch
from application.settings.schema import Settings
from application.stop import Stop
from application.training.agent import AgentFactory, AgentInputs, EarlierRun, State, are_states_equal
from application.training.checkpoint import deserialize_training_state, serialize_training_state
from application.training.ports import RehearsalStore
from application.training.progress import TrainingProgress
from application.training.seeds import create_episode_rng, draw_episode_seed
from application.training.state import TrainingState
from application.training.trainer import Trainer, TrainingResult
from application.training.worlds import create_practice
from domain.episode import Episode
from domain.errors import InputError, OverheatedError, RunError
from domain.game.derivation import derive_episode
from domain.game.provenance import find_rig_mismatch
from domain.game.recording import Recording
from domain.game.rig import Model
from domain.ports import Environment, Progress
from domain.primitives.scoring import derive_throws
from domain.reports import EpisodeRow

OpenSimulation = Callable[[Settings], AbstractContextManager[tuple[Environment, object]]]

_log = structlog.get_logger()

_UNLIMITED_EPISODES = 10_000_000
_PRACTICE_SEED_MASK = 0x5EED  # separates the seeds of simulated episodes from those of robot episodes


@attrs.frozen(kw_only=True)
class RehearsalDependencies:
    robot: Robot
    calibrator: Calibrator
    open_simulation: OpenSimulation
    agent_factory: AgentFactory
    load_earlier_run: Callable[[], EarlierRun | None]
    store: RehearsalStore
    progress: Progress
    stop: Stop


class Rehearsal:
    """Each stage returns the next one. A checkpoint follows every stage, so a run can resume at any of them."""

    def __init__(
        self, settings: Settings, demonstrations: Sequence[Recording], dependencies: RehearsalDependencies
    ) -> None:
        self._settings, self._demonstrations, self._dependencies = settings, demonstrations, dependencies
        self._store, self._robot = dependencies.store, dependencies.robot
        self._state = RehearsalState(settings.model, remaining_probe_count=settings.rehearsal.probes)
        self._training: TrainingState | None = None
        if checkpoint := self._store.load_checkpoint():
            self._state = deserialize_rehearsal_state(checkpoint["rehearsal"], settings.model)
            self._training = checkpoint["training"] and self._restore_training(checkpoint["training"])
        self._recordings = self._synchronize_store()
        if checkpoint and "policy_start" not in checkpoint["rehearsal"]:
            self._recount_streak()
        self._start_time = time.perf_counter() - self._state.elapsed_seconds

    def _recount_streak(self) -> None:
        """Migrate a checkpoint of version 0.2.0 or earlier, whose streak also counted late catches."""
        state = self._state
        state.policy_start = state.episode_count - max(state.trial_count, state.consecutive_catch_count)
        streak = itertools.takewhile(is_first_attempt_catch, reversed(self._list_policy_trials()))
        state.consecutive_catch_count = min(state.consecutive_catch_count, len(list(streak)))

    def _list_policy_trials(self) -> list[Recording]:
        recordings = self._recordings[self._state.policy_start : self._state.episode_count]
        return [recording for recording in recordings if not (recording.cut or PROBE_NOTE in recording.notes)]

    def _restore_training(self, checkpoint: State) -> TrainingState:
        inputs = AgentInputs(self._get_fitted_settings(), stop=self._dependencies.stop)
        return deserialize_training_state(checkpoint, self._dependencies.agent_factory, inputs)

    def _synchronize_store(self) -> list[Recording]:
        """Truncate the tables to the checkpoint, and return all stored robot episodes."""
        state, store, training = self._state, self._store, self._training
        store.truncate_practice_table(training.progress.total_episode_count if training else 0)
        update_count = training.agent.get_update_count() if training else 0
        store.truncate_tables(state.episode_count, update_count)
        recordings = store.load_recordings()
        if state.episode_count > len(recordings) + 1:
            raise InputError(
                f"The checkpoint counts {state.episode_count} robot episodes, and experience.csv holds "
                f"{len(recordings)}. Restore that file, or start a new run from this one with `train --from`."
            )
        if state.episode_count > len(recordings):
            _log.warning(f"Episode {state.episode_count} is truncated in experience.csv, and is played again.")
            state.discard_last_episode()
            store.truncate_tables(state.episode_count, update_count)
        return recordings

    def run(self) -> TrainingResult:
        state = self._state
        stage_functions = {
            Stage.PROBE: self._run_probe_stage,
            Stage.FIT: self._run_fit_stage,
            Stage.PRACTICE: self._run_practice_stage,
            Stage.TRIAL: self._run_trial_stage,
        }
        if state.policy:  # restores a missing or damaged policy file
            self._save_settings_and_policy()
        if state.stage is Stage.DONE and self._needs_more_trials():
            # A streak continues with the same policy. Without one, the last trials are learned from first.
            streak = state.consecutive_catch_count
            is_practice_due = not streak and state.trial_count >= self._settings.rehearsal.tries
            state.stage = Stage.FIT if is_practice_due else Stage.TRIAL
            state.trial_count = min(state.trial_count, streak)
        while state.stage is not Stage.DONE:
            self._dependencies.stop.check()
            state.stage = stage_functions[state.stage]()
            self._save_checkpoint()
        return self._build_result()

    def _needs_more_trials(self) -> bool:
        """Return whether a finished run continues. A physical rig can drift between commands, so it is retested."""
        has_passed = self._state.consecutive_catch_count >= self._settings.rehearsal.catches_in_a_row
        return self._has_episodes_left() and (self._robot.is_physical or not has_passed)

    def _run_probe_stage(self) -> Stage:
        state = self._state
        with self._open_robot_session():
            while self._settings.rehearsal.calibrate and state.remaining_probe_count and self._has_episodes_left():
                state.remaining_probe_count -= not self._run_robot_episode(self._robot.play_probe).cut
        return Stage.FIT

    def _run_fit_stage(self) -> Stage:
        state, models = self._state, dict[Recording, Model]()
        if self._settings.rehearsal.calibrate and (recordings := self._select_recordings_to_fit()):
            self._dependencies.progress.show("Calibrating", 0, 1)
            models = dict(zip(recordings, self._fit_models(recordings), strict=True))
            state.model, state.fitted_episode_count = models[recordings[-1]], state.episode_count
            state.unexplained = list(self._dependencies.calibrator.list_unexplained())
            self._dependencies.progress.show("Calibrating", 1, 1)
        if self._training:  # recreates the agent with the new model
            self._training = self._restore_training(serialize_training_state(self._training))
        else:
            self._training = self._create_training(models)
        return Stage.PRACTICE

    def _select_recordings_to_fit(self) -> list[Recording]:
        """Return the episodes of the robot's origin and rig. Poses may differ, because the fit tracks those."""
        played = self._recordings[: self._state.episode_count]
        origin = played[-1].origin if played else self._robot.origin
        rig = self._settings.sim if origin == "simulated" else self._settings.rig
        # A plugin backend can have the origin "simulated" and still differ from the built-in teacher's world.
        is_builtin_teacher = self._robot.is_physical and not self._settings.training.demos
        return [
            recording
            for recording in (played if is_builtin_teacher else (*self._demonstrations, *played))
            if recording.origin == origin and not find_rig_mismatch(recording, rig, ignore_poses=True)
        ]

    def _fit_models(self, recordings: Sequence[Recording]) -> Sequence[Model]:
        try:
            return self._dependencies.calibrator.fit_models(recordings, self._get_fitted_settings())
        except InputError as error:
            self._state.stage, self._state.remaining_probe_count = Stage.PROBE, 1  # `resume` then collects new data
            self._save_checkpoint()
            raise RunError(str(error)) from error

    def _create_training(self, models: dict[Recording, Model]) -> TrainingState:
        """Create the agent. Each demonstration is derived with its entry of `models`, or else the initial model."""

        def derive_demonstrations() -> list[Episode]:
            return [
                derive_episode(recording, self._get_fitted_settings(models.get(recording, initial_model)).rules).episode
                for recording in self._demonstrations
            ]

        initial_model, earlier_run = self._settings.model, self._dependencies.load_earlier_run()
        inputs = AgentInputs(
            self._get_fitted_settings(),
            None,
            derive_demonstrations,
            self._demonstrations,
            earlier_run,
            stop=self._dependencies.stop,
        )
        return TrainingState.from_new_agent(self._dependencies.agent_factory(inputs))

    def _run_practice_stage(self) -> Stage:
        state, settings, training, dependencies = self._state, self._settings, self._training, self._dependencies
        assert training is not None
        with ExitStack() as stack:
            rng = np.random.default_rng([settings.seed, state.episode_count])
            worlds = [self._sample_practice_settings(rng) for _ in range(settings.rehearsal.worlds)]
            environments = [stack.enter_context(dependencies.open_simulation(world))[0] for world in worlds]
            practice = create_practice(self._get_fitted_settings(), training)
            if state.practice_end_step is None:
                if practice and state.practice_count:
                    practice.discard_batches()
                step_budget = settings.rehearsal.further_steps if state.practice_count else settings.training.steps
                state.practice_end_step = training.progress.step_count + step_budget
                state.practice_count += 1
                if state.policy:  # its score in the previous worlds is not comparable
                    training.set_incumbent(state.policy)
            log = PracticeLog(
                append_episode=lambda row: self._store.append_practice(
                    attrs.evolve(row, episode=training.progress.total_episode_count)
                ),
                append_practice=self._store.append_practice,
                append_updates=self._store.append_updates,
                save_policy=self._adopt_policy,
                save_checkpoint=lambda _: self._save_checkpoint(),
            )
            Trainer(
                attrs.evolve(
                    settings.training, episodes=_UNLIMITED_EPISODES, steps=state.practice_end_step, saved_policy="best"
                ),
                settings.seed ^ _PRACTICE_SEED_MASK,
                RandomizedEnvironment(environments),
                training,
                log,
                dependencies.progress,
                dependencies.stop,
                practice=practice,
            ).run()
        state.practice_end_step, state.trial_count = None, 0
        return Stage.TRIAL

    def _sample_practice_settings(self, rng: np.random.Generator) -> Settings:
        sim = practice_world(self._settings.rig, self._state.model, rng)
        return adapt_for_practice(attrs.evolve(self._get_fitted_settings(), sim=sim))

    def _adopt_policy(self, policy: State) -> None:
        if not are_states_equal(policy, self._state.policy or {}):
            self._state.policy, self._state.consecutive_catch_count = policy, 0
            self._state.policy_start = self._state.episode_count

    def _run_trial_stage(self) -> Stage:
        state, settings, rules = self._state, self._settings.rehearsal, self._get_fitted_settings().rules
        assert state.policy is not None
        assert self._training is not None
        play_policy = functools.partial(self._robot.play_policy, self._training.agent.load_policy(state.policy))
        with self._open_robot_session():
            while self._has_episodes_left():
                recording = self._run_robot_episode(play_policy)
                state.trial_count += 1
                if not recording.cut:
                    has_caught = is_first_attempt_catch(recording)
                    state.consecutive_catch_count = state.consecutive_catch_count + 1 if has_caught else 0
                unfitted_recordings = self._recordings[state.fitted_episode_count : state.episode_count]
                if settings.calibrate and self._dependencies.calibrator.has_drifted(unfitted_recordings, rules):
                    _log.info("the observer or the cup has moved", episode=state.episode_count)
                    state.remaining_probe_count, state.consecutive_catch_count = 1, 0
                    return Stage.PROBE
                if state.consecutive_catch_count >= settings.catches_in_a_row:
                    break
                # Training requires a miss, even during cooling: a new policy would reset the consecutive catches.
                has_missed = state.consecutive_catch_count < state.trial_count
                if (
                    has_missed
                    and (state.trial_count >= settings.tries or self._robot.needs_cooling())
                    and self._has_episodes_left()
                ):
                    return Stage.FIT
        return Stage.DONE

    def _open_robot_session(self) -> AbstractContextManager[None]:
        return self._robot.open_session(self._get_fitted_settings(), self._recordings[-1] if self._recordings else None)

    def _run_robot_episode(self, play_episode: Callable[[int], PlayedEpisode]) -> Recording:
        """Play the next episode and store it before processing it. An episode that is already stored is not played."""
        index = self._state.episode_count + 1
        if index > len(self._recordings):
            self._dependencies.stop.check()
            recording, cut_error = play_episode(draw_episode_seed(create_episode_rng(self._settings.seed, index)))
            self._store.append_recording(index, recording)
            self._recordings.append(recording)
            if cut_error and not isinstance(cut_error, OverheatedError):
                raise cut_error
        recording = self._recordings[index - 1]
        self._state.episode_count = index
        self._append_episode_row(index, recording)
        return recording

    def _append_episode_row(self, index: int, recording: Recording) -> None:
        training, rules = self._training, self._get_fitted_settings().rules
        is_throw = rules.throw and not recording.played  # a probe is played in steps
        episode = derive_throws(recording, rules) if is_throw else derive_episode(recording, rules).episode
        row = EpisodeRow(
            episode=index,
            kind="cut" if recording.cut else "probe" if PROBE_NOTE in recording.notes else "test",
            steps=len(episode),
            total_reward=episode.total_reward,
            success=episode.success,
            total_steps=training.progress.step_count if training else 0,
            updates=training.agent.get_update_count() if training else 0,
            seconds=self._get_elapsed_seconds(),
        )
        self._store.append_episode(row)
        self._dependencies.progress.show("Robot episodes", index, self._settings.training.episodes)
        _log.info("robot episode", episode=index, kind=row.kind, caught=row.success, steps=row.steps)

    def _has_episodes_left(self) -> bool:
        return self._state.episode_count < max(self._settings.training.episodes, len(self._recordings))

    def _get_fitted_settings(self, model: Model | None = None) -> Settings:
        return attrs.evolve(self._settings, model=model or self._state.model)

    def _save_checkpoint(self) -> None:
        self._state.elapsed_seconds = self._get_elapsed_seconds()
        self._save_settings_and_policy()
        training = self._training and serialize_training_state(self._training)
        self._store.save_checkpoint({"rehearsal": serialize_rehearsal_state(self._state), "training": training})

    def _save_settings_and_policy(self) -> None:
        state, settings = self._state, self._get_fitted_settings()
        if self._robot.is_physical:  # so that `play` simulates the robot's rig
            sim = practice_world(settings.rig, state.model, np.random.default_rng(settings.seed))
            settings = attrs.evolve(settings, sim=attrs.evolve(sim, rocking=float(round(state.model.rocking_chance))))
        self._store.update_settings(settings)
        if state.policy:
            self._store.save_policy(state.policy)

    def _get_elapsed_seconds(self) -> float:
        return round(time.perf_counter() - self._start_time, 2)

    def _build_result(self) -> TrainingResult:
        assert self._training is not None
        state, progress = self._state, self._training.progress
        verdict = build_verdict(self._collect_evidence(progress))
        return TrainingResult(
            episodes=state.episode_count,
            training_episodes=progress.training_episode_count,
            steps=progress.step_count,
            updates=self._training.agent.get_update_count(),
            seconds=state.elapsed_seconds,
            best_test_rate=progress.best_score[0] if progress.best_score else None,
            catches_in_a_row=state.consecutive_catch_count,
            verdict=verdict.text,
            proven=verdict.is_proven,
            predicted_rate=verdict.predicted_rate,
        )

    def _collect_evidence(self, progress: TrainingProgress) -> Evidence:
        state, settings = self._state, self._get_fitted_settings()
        trials = self._list_policy_trials()
        score, first_attempt_rate = progress.best_score, progress.best_first_attempt_rate
        return Evidence(
            trials=trials,
            episode_count=state.episode_count,
            streak=state.consecutive_catch_count,
            required_streak=settings.rehearsal.catches_in_a_row,
            simulated_rates=(score[0], first_attempt_rate) if score and first_attempt_rate is not None else None,
            is_calibrated=settings.rehearsal.calibrate,
            unexplained=state.unexplained,
            diagnosis=explain_failed_swings(trials, settings.rules),
        )
