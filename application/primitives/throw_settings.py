"""Adjusts the `[throw]` settings for training. They have no effect on a game that is played in steps."""

import attrs

from application.settings.schema import Settings

_MAX_RESIDUAL_SWING = 2.0  # amplitude after damping, in multiples of `throw.calm_swing`


def limit_to_single_throw(settings: Settings) -> Settings:
    return attrs.evolve(settings, throw=attrs.evolve(settings.throw, tries=1))


def adapt_for_practice(settings: Settings) -> Settings:
    """Replace damping by its residual swing, because simulating it takes four times as long as the throw."""
    if (throw := settings.rules.throw) and throw.calm:
        start_swing = min(_MAX_RESIDUAL_SWING * throw.calm_swing, settings.sim.start_swing)
        sim = attrs.evolve(settings.sim, start_swing=start_swing)
        settings = attrs.evolve(settings, sim=sim, throw=attrs.evolve(throw, calm=False))
    return limit_to_single_throw(settings)
