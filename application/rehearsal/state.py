"""The state of a rehearsal, apart from the training state and the stored robot episodes."""

import enum
from collections.abc import Sequence

import attrs

from application.settings.structuring import structure_settings, unstructure_settings
from application.training.agent import State
from application.training.checkpoint import RecordFormat
from domain.game.rig import Model


class Stage(enum.Enum):
    """The values are stored in checkpoints."""

    PROBE = "probe"
    FIT = "fit"
    PRACTICE = "practise"
    TRIAL = "try"
    DONE = "done"


@attrs.define
class RehearsalState:
    model: Model  # the latest fit
    stage: Stage = Stage.PROBE
    episode_count: int = 0  # processed robot episodes
    fitted_episode_count: int = 0  # `episode_count` at the latest fit
    remaining_probe_count: int = 0
    practice_count: int = 0  # started practice stages
    practice_end_step: int | None = None  # total step count at which the active practice stage ends
    policy: State | None = None  # the policy that the robot plays
    trial_count: int = 0  # since the last practice stage
    consecutive_catch_count: int = 0  # of `policy`, at the first attempt
    policy_start: int = 0  # `episode_count` when `policy` was adopted
    unexplained: Sequence[str] = ()  # by the latest fit
    elapsed_seconds: float = 0.0  # wall time

    def discard_last_episode(self) -> None:
        """Stop counting the newest robot episode, so that it is played again."""
        self.episode_count -= 1
        self.fitted_episode_count = min(self.fitted_episode_count, self.episode_count)
        self.trial_count = max(self.trial_count - 1, 0)
        self.consecutive_catch_count = max(self.consecutive_catch_count - 1, 0)


_FORMAT = RecordFormat(
    RehearsalState,
    {
        "model": "model",
        "stage": "stage",
        "episode_count": "episodes",
        "fitted_episode_count": "fitted_episodes",
        "remaining_probe_count": "probes_left",
        "practice_count": "practices",
        "practice_end_step": "practice_until",
        "policy": "policy",
        "trial_count": "tries",
        "consecutive_catch_count": "catches_in_a_row",
        "policy_start": "policy_start",
        "unexplained": "unexplained",
        "elapsed_seconds": "seconds",
    },
)


def serialize_rehearsal_state(state: RehearsalState) -> State:
    return _FORMAT.serialize_record(state) | {"model": unstructure_settings(state.model), "stage": state.stage.value}


def deserialize_rehearsal_state(stored: State, defaults: Model) -> RehearsalState:
    """`defaults` supplies the keys of `[model]` that an earlier version did not store."""
    model, stage = structure_settings(defaults, stored["model"]), Stage(stored["stage"])
    return _FORMAT.deserialize_record(stored | {"model": model, "stage": stage})
