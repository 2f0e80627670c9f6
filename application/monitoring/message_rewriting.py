"""Rewrites the use cases' messages, which name commands and flags, in terms of the web UI's controls."""

import re

from application.setup_measurements import format_flag

MEASUREMENT_LABELS = {
    "cup_height_cm": "Cup height, cm",
    "cup_g": "Cup mass, g",
    "rim_diameter_cm": "Rim diameter, cm",
    "base_diameter_cm": "Base diameter, cm",
    "ball_diameter_cm": "Ball diameter, cm",
    "ball_g": "Ball mass, g",
    "string_cm": "String, cm",
    "velcro": "Velcro",
    "base_cm": "Base centre, cm",
    "rim_cm": "Rim centre, cm",
    "knot_cm": "Knot, cm",
    "observer_cm": "Observer's feet, cm",
}

# Regular expressions with their replacements, applied in this order.
_REWRITES = (
    (r" Carry on with: naocup .*", ""),
    (r"Run the same command to resume", "Press Resume to continue"),
    (r"The same command resumes", "Resume continues"),
    (r"run `naocup rest`( without --unattended)?", "press “Rest the robots”"),
    (r"Resume it with its original arguments, or start another with --out DIRECTORY", "Press Evaluate for a new one"),
    (r"(?<=[Cc]hoose another )(name for )?--(out|run)\b", "name"),
    (r"with a new --out", "with a new name"),
    (r", or add --overwrite|, or continue that run with `resume`| \(in Python, [^)]*\)", ""),
    (r"with --learner HOST\[:PORT\] or --observer HOST\[:PORT\]", "in the Place step"),
    (r"with --(learner|observer) HOST\[:PORT\]", "in the Place step"),
    (r"--learner and --observer", "the two addresses in the Place step"),
    (r"--(learner|observer)\b", r"the \1's address"),
    (r"(?:Add|add|See) --demos( FILE)?", "choose a file under Demonstrations"),
    (r"with --set ([\w.]+)=(\S*\w)", r"with \1 = \2 in a settings file"),
    (r"a settings file or --set", "a settings file"),
    (r"--episodes N", "Length"),
    (r"another --preset", "another Method"),
    (r"--backend sim", "the simulator in the Place step"),
    (r"--backend nao", "robots in the Place step"),
    (r"(?:[Rr]un )?`(?:naocup )?camera setup[^`]*`", "use “Locate the camera” in the Webcam step"),
    (r"(?:[Rr]un )?`(?:naocup )?camera board[^`]*`", "use “Get the board” in the Webcam step"),
    (r"--camera\b", "“Camera” in the Webcam step"),
    *((rf"{format_flag(name)}\b", f"“{label}”") for name, label in MEASUREMENT_LABELS.items()),
    (r"(?<![\w/.“-])--([a-z]+(?:-[a-z]+)*)", r"the option “\1”"),  # one that the page does not offer
)


def rewrite_message(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"(?:^|(?<=\. ))(the|choose|use)(?= )", lambda match: match[0].capitalize(), text)
