"""Settings for reading demonstrations."""

import attrs

from domain.setting import setting


@attrs.frozen
class DemoSettings:
    """How demonstrations are read. All keys but `first` apply only to a file for a Gymnasium task."""

    first: int = setting(
        0, "Number of demonstrations to use, from the file or the teacher. 0 uses all.", within=(0, 10_000_000)
    )
    actions: str = setting(
        "auto",
        "Whether the actions are in the `task`'s units, `scaled` to [-1, 1], or in the task's units but `unclipped`.",
        choices=("auto", "task", "scaled", "unclipped"),
    )
    time_limit: int = setting(
        0,
        "The recorder's time limit in steps: an end there or later is a time-out, and unmarked episodes are split "
        "there. 0 infers it.",
        within=(0, 1_000_000_000),
    )
    keep_unfinished: bool = setting(True, "Keep the steps of unfinished episodes.")
    observation_keys: tuple[str, ...] = setting(
        (), "The file's observation keys to use, in the order of the task's columns. Empty uses all."
    )
    missing_rewards: str = setting(
        "refuse",
        "For a dataset without rewards: `refuse` it, use `zero`, or use 1 at a `terminal` state and 0 elsewhere.",
        choices=("refuse", "zero", "terminal"),
    )
