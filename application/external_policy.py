"""Adapts a user's callable or model to the `Policy` port, and validates it before an environment is opened."""

import hashlib
import time
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from application.export import build_game_metadata
from application.settings.schema import Settings
from domain.arrays import Floats32
from domain.errors import InputError, NaocupError, RunError
from domain.gym_trajectory import TaskSpace

type ActionFunction = Callable[[Floats32], Any]  # observation (observations,) -> array-like with one value per action

_PROBE_SCALES = (0.01, 0.1, 0.1, 1.0, 1.0, 3.0)  # standard deviation of each probe observation
_MAX_ROBOT_LATENCY = 0.1  # s; the control loop drops a command that is later than this


@attrs.frozen
class ExternalPolicy:
    name: str  # for messages
    select_action: ActionFunction
    is_normalized: bool = False  # whether actions are in [-1, 1] instead of the task's units. The game's are both.
    metadata: Mapping[str, str] = attrs.field(factory=dict)  # as `export` writes it
    digest: str = ""  # of the parameters, if they are accessible

    @classmethod
    def from_callable(cls, function: ActionFunction, *, is_normalized: bool = False) -> ExternalPolicy:
        return cls(getattr(function, "__qualname__", type(function).__qualname__), function, is_normalized)


@attrs.frozen(eq=False)
class ValidatedPolicy:
    """Implements `Policy`. It checks every action, and clips it to the bounds of `_space`."""

    _policy: ExternalPolicy
    _space: TaskSpace
    digest: str  # identifies the policy when a robot evaluation is resumed

    def __call__(self, observation: Floats32) -> Floats32:
        return _compute_action(self._policy, self._space, observation, RunError)


def validate_policy(
    policy: ExternalPolicy,
    settings: Settings,
    task_space: TaskSpace | None,
    get_time: Callable[[], float] = time.perf_counter,
) -> ValidatedPolicy:
    """Raise `InputError` unless `policy` maps probe observations to finite actions of the expected size.

    `task_space` is None for the game. On a physical backend, `policy` must also be fast enough for the control loop.
    """
    if not task_space:
        _check_game_compatibility(policy, settings)
    space = task_space or TaskSpace.create_normalized(settings.rules.observation_size, len(settings.game.joints))
    observations = _create_probe_observations(space)
    if policy.is_normalized:
        space = TaskSpace.create_normalized(space.observation_size, len(space.low))
    actions, latencies = [], []
    for observation in [*observations, *observations]:
        start_time = get_time()
        actions.append(_compute_action(policy, space, observation, InputError))
        latencies.append(get_time() - start_time)
    if settings.is_physical and (latency := float(np.median(latencies))) > _MAX_ROBOT_LATENCY:
        raise InputError(
            f"The policy {policy.name} takes {latency:.2f} s per action, and the robot's control loop drops a command "
            f"that is more than {_MAX_ROBOT_LATENCY:g} s late. Use a smaller model or a faster computer."
        )
    first_pass, second_pass = np.split(np.array(actions), 2)
    # Without access to its parameters, a deterministic policy is identified by its actions, and any other by its name.
    identity = first_pass.tobytes() if np.array_equal(first_pass, second_pass) else policy.name.encode()
    return ValidatedPolicy(policy, space, policy.digest or hashlib.sha256(identity).hexdigest())


def _check_game_compatibility(policy: ExternalPolicy, settings: Settings) -> None:
    if settings.search.enabled:
        raise InputError(
            f"The policy {policy.name} selects one action per step, but search.learner = {settings.search.learner} "
            "plays whole throws. Use the settings of an actor-critic run, or the defaults."
        )
    if "naocup_version" not in policy.metadata:
        return
    if (digest := policy.metadata.get("plugin_sha256", "")) != settings.plugin.observation_digest:
        features = f"the features of a plugin with the hash {digest:.12}" if digest else "no plugin features"
        remedy = "Pass that file as --plugin" if digest else "Remove --plugin"
        raise InputError(f"The policy {policy.name} was exported for {features}. {remedy}.")
    for key, expected in build_game_metadata(settings.game, settings.plugin).items():
        if (actual := policy.metadata.get(key, expected)) != expected:
            remedy = "Add --env" if key == "task" else "Name the run that it was exported from"
            raise InputError(
                f"The policy {policy.name} was exported for the {key} {actual:.120}, not {expected:.120}. {remedy}."
            )


def _create_probe_observations(space: TaskSpace) -> Floats32:
    """Return constant pseudorandom observations (N, observations) within the bounds of `space`."""
    noise = np.random.default_rng(0).standard_normal((len(_PROBE_SCALES), space.observation_size))
    low, high = space.observation_bounds or (-np.inf, np.inf)
    return np.asarray(np.clip(noise * np.array(_PROBE_SCALES)[:, None], low, high), np.float32)


def _compute_action(
    policy: ExternalPolicy, space: TaskSpace, observation: Floats32, error_type: type[NaocupError]
) -> Floats32:
    """Return the action (actions,) in [-1, 1]. Raise `error_type` if `policy` fails or its result is invalid."""
    try:
        result = policy.select_action(observation.copy())  # the episode keeps `observation`
    except NaocupError:
        raise
    except Exception as error:
        raise error_type(
            f"The policy {policy.name} failed on an observation of shape {observation.shape}: "
            f"{type(error).__name__}: {error!s:.300}"
        ) from error
    try:
        action = np.asarray(result, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise error_type(
            f"The policy {policy.name} must return an array of numbers, but returned {result!r:.120}."
        ) from error
    if action.size != len(space.low):
        raise error_type(
            f"The policy {policy.name} returned an action of shape {action.shape}, expected ({len(space.low)},)."
        )
    if not np.isfinite(action).all():
        raise error_type(f"The policy {policy.name} returned the non-finite action {action.tolist()!s:.120}.")
    clipped = np.asarray(action.ravel().clip(space.low, space.high), np.float32)
    return space.normalize_actions(clipped)
