"""Draws a rig while its measurements are being typed."""

from collections.abc import Callable, Mapping

import attrs

from application.monitoring.message_rewriting import rewrite_message
from application.settings.schema import Settings
from application.setup import build_measured_rig
from application.setup_measurements import Measurements, format_flag, parse_answer
from domain.arrays import Floats
from domain.calibration.playability import adapt_game_to_rig
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.scaling import ActionScaling


@attrs.frozen
class RigPreview:
    drawing: bytes | None  # None if the measurements describe no rig
    problem: str = ""


def parse_measurements(texts: Mapping[str, str]) -> Measurements:
    """`texts` are by field name. A blank one is not measured."""
    values = {}
    for field in attrs.fields(Measurements):
        if text := texts.get(field.name, "").strip():
            try:
                values[field.name] = parse_answer(text, field.metadata["count"])
            except InputError as error:
                raise InputError(f"{format_flag(field.name)}: {error}") from error
    return Measurements(**values)


def preview_rig(
    texts: Mapping[str, str], defaults: Settings, draw_rig: Callable[[Geometry, Floats], bytes]
) -> RigPreview:
    """An unplayable rig is drawn too, in the default start pose."""
    rig, game, problem = None, defaults.game, ""
    try:
        rig = build_measured_rig(parse_measurements(texts), defaults.rig)
        game = adapt_game_to_rig(rig, game)
    except InputError as error:
        problem = rewrite_message(str(error))
    return RigPreview(draw_rig(Geometry(rig), ActionScaling(game).start_pose) if rig else None, problem)
