"""Creates a Gymnasium task from its id, and validates its spaces for the learner."""

import difflib
import sys
import warnings
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from gymnasium.wrappers import TimeLimit

from adapters.gym.landers import PaysAtTheEnd, add_landing_success
from adapters.gym.motor import register_motor_tasks
from adapters.gym.seeding import seed_global_generators
from domain.arrays import Floats32
from domain.errors import InputError
from domain.gym_trajectory import MAX_OBSERVATION_SIZE, ObservationFields, TaskSpace

Task = gymnasium.Env[Any, Any]

LONGEST_EPISODE = 10_000  # steps, for a task that registers no time limit
_MAX_ACTION_BOUND = 1e15  # a larger bound is a placeholder for infinity
_MIN_ACTION_LEVELS = 100  # distinct float32 values between the bounds of an action

register_motor_tasks()


def open_task(env_id: str, render_mode: str | None = None) -> Task:
    """Return `make_task(env_id)`, with `is_success` for the landers and a time limit if it has none."""
    task = add_landing_success(make_task(env_id, render_mode))
    return task if task.spec and task.spec.max_episode_steps else TimeLimit(task, LONGEST_EPISODE)


def make_task(env_id: str, render_mode: str | None = None) -> Task:
    """Create the registered task. Raise InputError unless its actions are bounded and its observations flatten."""
    if ":" in env_id and (working_directory := str(Path.cwd())) not in sys.path:
        sys.path.append(working_directory)  # last, so that it shadows no installed package
    restore_generators = seed_global_generators(0)  # a constructor may sample from them
    try:
        task = _make_environment(env_id, render_mode)
    finally:
        restore_generators()
    if problem := _find_action_space_problem(task.action_space) or _find_observation_space_problem(
        task.observation_space
    ):
        task.close()
        raise InputError(f"{env_id} {problem}")
    return task


def get_task_space(task: Task) -> TaskSpace:
    observation_box = spaces.flatten_space(task.observation_space)
    assert isinstance(task.action_space, spaces.Box)
    assert isinstance(observation_box, spaces.Box)
    wrappers = [wrapper.name for wrapper in task.spec.additional_wrappers] if task.spec else []
    return TaskSpace(
        spaces.flatdim(task.observation_space),
        *_get_flat_bounds(task.action_space),
        sparse=PaysAtTheEnd.__name__ in wrappers,
        time_limit=(task.spec and task.spec.max_episode_steps) or 0,
        observation_fields=_list_fields(task.observation_space),
        observation_bounds=_get_flat_bounds(observation_box),
    )


def _get_flat_bounds(box: spaces.Box) -> tuple[Floats32, Floats32]:
    with np.errstate(over="ignore"):  # a bound beyond float32 becomes infinite
        return box.low.ravel().astype(np.float32), box.high.ravel().astype(np.float32)


def _list_fields(space: gymnasium.Space[Any], name: str = "") -> ObservationFields:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {name: space.shape if isinstance(space, spaces.Box) else (spaces.flatdim(space),)}
    fields: dict[str, tuple[int, ...]] = {}
    for key, subspace in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        fields |= _list_fields(subspace, f"{name}/{key}" if name else str(key))
    return fields


def _make_environment(env_id: str, render_mode: str | None) -> Task:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # reported as InputError below
            return gymnasium.make(env_id, render_mode=render_mode) if render_mode else gymnasium.make(env_id)
    except gymnasium.error.DependencyNotInstalled as error:
        if "box2d" in str(error).lower():
            raise InputError(f"{env_id} needs Box2D. Install swig, then run: pip install box2d-py") from error
        raise InputError(f"{env_id} cannot start: {error}") from error
    except (gymnasium.error.DeprecatedEnv, gymnasium.error.VersionNotFound) as error:
        namespace, name, _ = parse_env_id(env_id.rpartition(":")[2])
        current_id = get_env_id(namespace, name, find_highest_version(namespace, name))
        raise InputError(f"Gymnasium has no {env_id}. The current version is {current_id}.") from error
    except ImportError as error:
        raise InputError(f"{env_id} cannot start: {str(error).partition('. ')[0].rstrip('.')}.") from error
    except TypeError as error:
        cause = f"{str(error.__cause__ or error).rstrip('.')}."
        advice = "Register its constructor's arguments with gymnasium.register(ID, ENTRY_POINT, kwargs={...})."
        if "argument 'render_mode'" in cause:
            advice = "Its constructor must accept render_mode."
        raise InputError(f"{env_id} cannot start: {cause} {advice if 'argument' in cause else ''}".rstrip()) from error
    except (gymnasium.error.Error, ValueError) as error:
        if env_id.rpartition(":")[2] in gymnasium.registry:
            raise InputError(f"{env_id} cannot start: {error}") from error
        ids_by_lowercase = {name.lower(): name for name in gymnasium.registry}
        nearest_id = ids_by_lowercase[difflib.get_close_matches(env_id.lower(), ids_by_lowercase, n=1, cutoff=0)[0]]
        advice = f"Did you mean {nearest_id}? For a task that a module registers, write MODULE:ID."
        raise InputError(f"Gymnasium has no task {env_id!r:.80}. {advice}") from error


def _find_action_space_problem(actions: gymnasium.Space[Any]) -> str | None:
    if not isinstance(actions, spaces.Box) or not np.issubdtype(actions.low.dtype, np.floating):
        return f"takes {actions}. The learner needs one box of continuous actions, as in Pendulum-v1."
    low, high = _get_flat_bounds(actions)
    magnitude = np.maximum(np.abs(low), np.abs(high))
    is_variable = (actions.low < actions.high).ravel()
    if not ((magnitude < min(_MAX_ACTION_BOUND, float(np.finfo(actions.low.dtype).max))).all() and is_variable.any()):
        return f"takes {actions}. The learner needs a finite range for every action: give the task bounds."
    if (high - low < _MIN_ACTION_LEVELS * np.spacing(magnitude))[is_variable].any():
        return f"takes {actions}, a range too narrow for float32. Wrap the task in gymnasium.wrappers.RescaleAction."
    return None


def _find_observation_space_problem(observations: gymnasium.Space[Any]) -> str | None:
    if not observations.is_np_flattenable:
        return f"shows {observations}. The learner reads only vectors of a fixed length."
    if (size := spaces.flatdim(observations)) > MAX_OBSERVATION_SIZE:
        content = f"images, {size} values in all" if _contains_images(observations) else f"{size} values"
        return f"shows {content}. The learner reads vectors of at most {MAX_OBSERVATION_SIZE}."
    return None


def _contains_images(space: gymnasium.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return any(map(_contains_images, space.values() if isinstance(space, spaces.Dict) else space))
    shape = space.shape or ()
    return len(shape) >= 3 or (len(shape) == 2 and space.dtype == np.uint8)
