"""A user's plugin: the description that a run stores, and the loaded code, whose results are checked at every call."""

import shlex
import traceback
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from domain.errors import InputError, RunError
from domain.setting import require_setting, setting

if TYPE_CHECKING:
    from domain.arrays import Floats

REWARDS, FEATURES = "compute_rewards", "compute_features"
ACTOR_LOSS, CRITIC_LOSS = "compute_actor_loss", "compute_critic_loss"
ON_EPISODE, ON_PRACTICE, ON_UPDATE, ON_FINISH = "on_episode", "on_practice", "on_update", "on_finish"
GAME_FUNCTIONS, LOSS_FUNCTIONS = (REWARDS, FEATURES), (ACTOR_LOSS, CRITIC_LOSS)
PARAMETERS = {  # of each function that a plugin can define
    REWARDS: ("scene", "step"),
    FEATURES: ("scene",),
    **dict.fromkeys(LOSS_FUNCTIONS, ("batch",)),
    **dict.fromkeys((ON_EPISODE, ON_PRACTICE, ON_UPDATE), ("run_directory", "row")),
    ON_FINISH: ("run_directory", "result"),
}
SOURCE_COPY = "plugin.py"  # in a run directory


class PluginError(RunError):
    """A plugin's function raised an exception or returned an invalid result."""


def describe_exception(error: BaseException, path: str) -> str:
    """Return the type and message of `error`, with the innermost line of the file `path` in its traceback."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
    location = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{location}: {error!s:.300}"


@attrs.frozen(eq=False)
class PluginFunction:
    label: str  # for messages
    path: str  # of the plugin's file
    function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.function(*arguments)
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.label} raised {describe_exception(error, self.path)}") from error

    def compute_array(self, shape: tuple[int, ...], *arguments: Any) -> Floats:
        """Return a finite array of `shape`. `arguments` are named tuples of arrays."""
        import numpy as np  # the settings import this module, and `--help` must start without NumPy

        # The arrays are copied, because the next command to the arm is computed from them.
        result = self(*(argument._make([array.copy() for array in argument]) for argument in arguments))
        if not isinstance(result, np.ndarray) or result.dtype.kind not in "biuf":
            actual = f"dtype {result.dtype}" if isinstance(result, np.ndarray) else type(result).__name__
            raise PluginError(f"{self.label} must return a NumPy array of real numbers, not {actual}.")
        if result.shape != shape:
            raise PluginError(f"{self.label} returned shape {result.shape} for N = {shape[0]}, expected {shape}.")
        values = np.array(result, float)
        if not (is_finite := np.abs(values) <= float(np.finfo(np.float32).max)).all():
            raise PluginError(f"{self.label} returned {values[~is_finite][0]}, expected finite float32 values.")
        return values


@attrs.frozen
class PluginCode:
    """An imported plugin. No file can hold one, so only a caller's explicit request brings it into the settings."""

    sha256: str  # of `source`
    name: str = attrs.field(eq=False)  # as it was requested
    source: bytes = attrs.field(eq=False, repr=False)
    functions: Mapping[str, PluginFunction] = attrs.field(eq=False, repr=False)  # by a key of `PARAMETERS`
    features: tuple[str, ...] = attrs.field(eq=False, repr=False)

    def create_layer(self) -> dict[str, Any]:
        """Return the settings layer that selects this plugin."""
        description = {"name": self.name, "sha256": self.sha256, "features": self.features}
        return {"plugin": {**description, "functions": tuple(self.functions), "code": self}}


@attrs.frozen
class PluginSettings:
    """Describes the file that `--plugin` names. The flag sets every key but `disabled`."""

    name: str = setting("", "The module name or the path of the plugin.")
    sha256: str = setting("", "The hash of its file.")
    functions: tuple[str, ...] = setting((), "The functions that it defines.", choices=PARAMETERS)
    features: tuple[str, ...] = setting((), "Its `FEATURE_NAMES`.")
    disabled: tuple[str, ...] = setting((), "Functions that are not called.", choices=PARAMETERS)
    code: PluginCode | None = attrs.field(default=None, metadata={"transient_type": PluginCode})

    def __attrs_post_init__(self) -> None:
        for key in ("sha256", "functions", "features") if self.code else ():
            is_unchanged = getattr(self, key) == self.get_layer()["plugin"][key]
            require_setting(is_unchanged, key, "describes the file of --plugin, and cannot be set")

    @property
    def enabled_features(self) -> tuple[str, ...]:
        return self.features if self.list_enabled([FEATURES]) else ()

    @property
    def observation_digest(self) -> str:
        """Equal values mean equal added features. It is empty if there are none."""
        return self.sha256 if self.list_enabled([FEATURES]) else ""

    @property
    def reward_digest(self) -> str:
        """Equal values mean equal reward functions. It is empty for the built-in one."""
        return self.sha256 if self.list_enabled([REWARDS]) else ""

    def list_enabled(self, names: Collection[str] = PARAMETERS) -> list[str]:
        return [name for name in names if name in self.functions and name not in self.disabled]

    def get_layer(self) -> dict[str, Any]:
        """Return the layer that gives the loaded code to stored settings. It is empty if none is loaded."""
        return self.code.create_layer() if self.code else {}

    def format_flag(self) -> str:
        """Return the `--plugin` argument with a leading space, or an empty string without a plugin."""
        return f" --plugin {shlex.quote(self.code.name if self.code else self.name)}" if self.functions else ""

    def check_loaded(self, names: Collection[str] = PARAMETERS) -> None:
        """Raise `InputError` if one of the functions `names` is enabled, but the code is not loaded."""
        if not self.code and (enabled := self.list_enabled(names)):
            raise InputError(
                f"These settings need {enabled[0]} of a plugin, and a stored plugin is never imported. "
                f"If you trust it, add{self.format_flag():.300}"
            )

    def get_function(self, name: str) -> PluginFunction | None:
        """Return None unless the function `name` is enabled. Raise `InputError` if its code is not loaded."""
        self.check_loaded([name])
        return self.code.functions[name] if self.code and self.list_enabled([name]) else None

    def describe_mismatch(self, other: PluginSettings) -> str:
        """Explain how `other` differs from this plugin of a stored run."""
        if not self.functions:
            return "The run was trained without a plugin."
        if self.sha256 == other.sha256:
            return f"The run was trained with plugin.disabled = {list(self.disabled)}."
        return (
            f"The plugin {other.name!r:.120} has the hash {other.sha256[:12]}, but the run was trained with "
            f"{self.sha256[:12]}. The run directory keeps that version as {SOURCE_COPY}, which --plugin accepts."
        )
