"""Prints `docs/settings.md` from the settings classes. Run it with `make docs`."""

import inspect
import itertools
import json
from typing import Any

from application.settings.layers import resolve
from application.settings.structuring import iterate_leaves

COMMON_KEYS = (
    "backend",
    "env",
    "preset",
    "rig_name",
    "seed",
    "training.episodes",
    "training.steps",
    "training.demos",
    "training.start_from",
    "training.exploration_noise",
    "rig.string_length",
    "rig.cup_rim_radius",
    "rig.ball_radius",
    "rig.observer_distance",
    "nao.learner",
    "nao.observer",
    "nao.unattended",
    "game.max_steps",
    "learner.hidden",
    "learner.device",
)

INTRODUCTION = """\
# Settings

Every command that needs settings takes `--config FILE.toml` and any number of `--set KEY=VALUE`. A value is TOML; a
bare word is text.

```sh
naocup train --set learner.hidden=[128,128] --set rig.string_length=0.18
naocup train --config runs/first/settings.toml --seed 1
```

## Common settings

| Key | Default | Meaning |
|---|---|---|
{common_rows}

## How sources combine

In increasing precedence: the defaults, the defaults of a Gymnasium task or of policy search, the preset, the named rig,
files, `--set`, then flags such as `--seed`. An unknown key is an error that names the nearest one. A settings file may
hold up to 1 MB.

- **`--backend nao`, or `--backend MODULE:FACTORY`.** The default preset is `rehearse`. A module is imported only if
  `--backend` or `--env` names it on the command line, never because a file does.
- **A run's `settings.toml` as `--config`.** Alone, it repeats the run. Values that only follow from its preset, rig or
  task are derived again, so `--preset`, `--rig`, `--env` and `--backend` apply. Any file that sets all four top-level
  names is read this way. `nao.unattended` is not carried over.
- **A change to `[rig]`, or `--rig`.** `[sim]` follows, and a fitted value in `[model]` is dropped, for each key that
  changes. This also holds in `evaluate` and `play`. Set the `sim.` key alone to play a rig that differs from the
  measured one.
- **A file or `--set` that cancels `--preset` or `--rig`.** This is an error, as for `--rig hard` with a file that gives
  every dimension of `[rig]`.
- **A key that the command would ignore.** This is an error, as for `--rig` on a Gymnasium task, `learner.` keys with
  `--preset power`, `--learner` without `--backend nao`, or a changed `training.` key in `evaluate`. A file may always
  hold `[nao]` for `train`, and the keys of training for `record`.
- **The number of demonstrations.** `demos.first` takes that many, from the file or from the simulated teacher, and is
  an error if there are fewer. `training.teacher_demos` is an error with a file.

`evaluate` and `play` start from the run's settings. `resume` accepts changes only to the budget, the device, the safety
limits and the robots' settings, and only robots of the run's origin, real or virtual.

## The budget on robots

Before the first episode, `train`, `resume`, `evaluate` and `record` state how many they will play on a robot, and about
how long that takes. `train` and `resume` play more than 300 further episodes only if `--episodes` is in that very
command. So a preset or a file that is meant for the simulator, such as `default` or `td3`, is refused without it.
A simulated run's `settings.toml` with `--backend nao` rehearses if its preset was `default`.

The tables below list every key. The column `original` shows where that preset differs.
`make docs` generates this page from the code.
"""


def render_reference() -> str:
    defaults = resolve()
    original = {key: value for key, _, value in iterate_leaves(resolve({"preset": "original"}))}
    rig_keys = {key.replace("rig.", "sim.") for key in original if key.startswith("rig.")}
    rows = [leaf for leaf in iterate_leaves(defaults) if leaf[0] not in rig_keys]
    summaries = {key: f"| `{key}` | {_format_value(value)} | {field.metadata['doc']} |" for key, field, value in rows}
    lines = [INTRODUCTION.format(common_rows="\n".join(summaries[key] for key in COMMON_KEYS))]
    for name, section in itertools.groupby(rows, lambda leaf: leaf[0].partition(".")[0] if "." in leaf[0] else ""):
        section_defaults = getattr(defaults, name) if name else defaults
        lines += [
            f"## [{name}]" if name else "## Top level",
            "",
            inspect.cleandoc(type(section_defaults).__doc__ or ""),
            "",
        ]
        lines += ["| Key | Default | `original` | Valid | Meaning |", "|---|---|---|---|---|"]
        for key, field, value in section:
            within, choices = field.metadata["within"], field.metadata["choices"]
            valid_values = f"{within[0]:,} to {within[1]:,}" if within else ", ".join(choices or ())
            original_value = _format_value(original[key]) if original[key] != value else ""
            short_key = key.removeprefix(f"{name}.")
            cells = (f"`{short_key}`", _format_value(value), original_value, valid_values, field.metadata["doc"])
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines).rstrip()


def _format_value(value: Any) -> str:
    return f"`{json.dumps(value)}`"


if __name__ == "__main__":
    print(render_reference())
