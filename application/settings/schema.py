"""All settings of a run."""

import re

import attrs

from application.settings.demos import DemoSettings
from application.settings.nao import NaoSettings
from application.settings.presets import PRESETS, RIGS
from application.settings.rehearsal import RehearsalSettings
from application.settings.training import TrainingSettings
from domain.dynamics.settings import SimSettings
from domain.game.rig import Model, Rig
from domain.game.rules import Rules
from domain.game.settings import GameSettings, RewardSettings, SafetySettings
from domain.learning.settings import LearnerSettings, ReplaySettings
from domain.plugin import PluginSettings
from domain.primitives.settings import SearchSettings, ThrowSettings
from domain.setting import require_setting, setting

BACKENDS = ("sim", "nao", "gym")
_PLUGIN_BACKEND = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+")


def is_plugin_backend(backend: object) -> bool:
    """Return whether `backend` has the form MODULE:FACTORY."""
    return isinstance(backend, str) and bool(_PLUGIN_BACKEND.fullmatch(backend))


def is_physical_backend(backend: object) -> bool:
    return backend == "nao" or is_plugin_backend(backend)


@attrs.frozen
class Settings:
    """The top-level keys, each of which has a command-line flag."""

    backend: str = setting("sim", "Where episodes are played (`--backend`): sim, nao, gym or MODULE:FACTORY.")
    env: str = setting("", "The id of a Gymnasium task, for the backend gym (`--env`).")
    preset: str = setting("default", "The named settings to start from (`--preset`).", choices=PRESETS)
    rig_name: str = setting("realistic", "The named rig to start from (`--rig`).", choices=RIGS)
    seed: int = setting(0, "Decides everything random in a run (`--seed`).", within=(0, 2**31 - 1))
    training: TrainingSettings = TrainingSettings()
    demos: DemoSettings = DemoSettings()
    rehearsal: RehearsalSettings = RehearsalSettings()
    learner: LearnerSettings = LearnerSettings()
    replay: ReplaySettings = ReplaySettings()
    search: SearchSettings = SearchSettings()
    throw: ThrowSettings = ThrowSettings()
    game: GameSettings = GameSettings()
    reward: RewardSettings = RewardSettings()
    safety: SafetySettings = SafetySettings()
    rig: Rig = Rig()
    model: Model = Model()
    sim: SimSettings = SimSettings()
    nao: NaoSettings = NaoSettings()
    plugin: PluginSettings = PluginSettings()

    def __attrs_post_init__(self) -> None:
        require_setting(
            self.backend in BACKENDS or is_plugin_backend(self.backend),
            "backend",
            f"must be one of {', '.join(BACKENDS)}, or MODULE:FACTORY, not {self.backend!r:.80}",
        )
        is_gym = self.backend == "gym"
        require_setting(
            bool(self.env) or not is_gym, "env", "must name a task for the backend gym, as in --env Pendulum-v1"
        )
        require_setting(
            is_gym or not self.env, "env", f"names a Gymnasium task, which the backend {self.backend} cannot play"
        )
        require_setting(not (is_gym and self.rehearsal.enabled), "rehearsal.enabled", "is for the game, not for a task")
        require_setting(is_gym or self.search.policy == "primitive", "search.policy", "must be primitive for the game")
        if self.throw.judge == "operator":
            is_supported = self.search.enabled and not (self.rehearsal.enabled or self.nao.unattended)
            require_setting(
                is_supported,
                "throw.judge",
                "can be operator only with a preset such as power, attended and unrehearsed",
            )

    @property
    def is_physical(self) -> bool:
        return is_physical_backend(self.backend)

    @property
    def practises(self) -> bool:
        """Whether training episodes are played in a batch of simulated worlds instead of on the backend."""
        can_simulate = not (self.env or self.search.enabled) and (self.rehearsal.enabled or not self.is_physical)
        return can_simulate and self.training.practice_worlds > 0

    @property
    def rules(self) -> Rules:
        throw = self.throw if self.search.enabled else None
        rig = self.model.apply_to_rig(self.rig)
        return Rules(self.game, self.reward, self.safety, rig, self.model, throw, self.plugin)
