"""The settings that together define one game."""

import attrs

from domain.game.rig import Model, Rig
from domain.game.settings import GameSettings, RewardSettings, SafetySettings
from domain.plugin import PluginSettings
from domain.primitives.settings import ThrowSettings


@attrs.frozen
class Rules:
    game: GameSettings = GameSettings()
    reward: RewardSettings = RewardSettings()
    safety: SafetySettings = SafetySettings()
    rig: Rig = Rig()
    model: Model = Model()
    throw: ThrowSettings | None = None  # set if actions are whole throws instead of steps
    plugin: PluginSettings = PluginSettings()

    @property
    def observation_size(self) -> int:
        """The size of `game.observation` plus the plugin's features. It needs no plugin code."""
        return self.game.observation_size + len(self.plugin.enabled_features)

    @property
    def observed(self) -> bool:
        """Whether an observer robot tracks the ball."""
        return not self.throw or self.throw.judge == "observer"
