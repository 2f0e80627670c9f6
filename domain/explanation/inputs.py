"""Display names of the components of the game's observation."""

from domain.game.settings import OBSERVATION_PARTS, SWING_STEPS, GameSettings

_AXES = ("forward", "sideways", "up")
_FIXED_NAMES = {
    "cup_pose": [f"cup {vector_name}, {axis}" for vector_name in ("opening", "position") for axis in _AXES],
    "ball_in_cup_frame": ["ball from cup, to the knot", "ball from cup, across", "ball from cup, outwards"],
    "step_delay": ["step delay"],
    "swing_step": [f"swing step {step + 1}" for step in range(SWING_STEPS)],
}


def list_input_names(game: GameSettings) -> list[str]:
    return [name for part in game.observation for name in _FIXED_NAMES.get(part) or _expand_part_names(part, game)]


def _expand_part_names(part: str, game: GameSettings) -> list[str]:
    size, label = OBSERVATION_PARTS[part], part.replace("_", " ").removesuffix("s")
    if size is None:
        return [label.replace("joint", joint) for joint in game.joints]
    if size == len(_AXES):
        return [f"{label}, {axis}" for axis in _AXES]
    return [f"{label} {age + 1}, {axis}" for age in range(size // len(_AXES)) for axis in _AXES]
