"""Policy-search presets, and the defaults that replace the actor-critic's when one is selected."""

from typing import Any

from domain.primitives.settings import LEARNERS

Table = dict[str, Any]

SEARCH_PRESETS: dict[str, Table] = {learner: {"search": {"learner": learner}} for learner in LEARNERS}

# A single test at the end, to save robot time.
_GAME: Table = {
    "training": {"practice_worlds": 0, "episodes": 75, "test_every": 70, "test_episodes": 5, "pass_rate": 0}
}
_REHEARSAL: Table = {
    "training": {"episodes": 15, "steps": 1500, "test_every": 250, "test_episodes": 100, "pass_rate": 0.98},
    "rehearsal": {"further_steps": 500},
    "search": {"noise": 0.3, "last_noise": 0.25, "settling": 1200, "batch": 10, "memory": 100, "best": 15},
}
_TASK: Table = {
    "training": {"episodes": 250, "steps": 1_000_000_000, "test_every": 20, "test_episodes": 5},
    "search": {"settling": 200},
}
# Best values per learner on SwingUp-v0, from `python -m benchmarks.motor_tasks grid`.
_TASK_DEFAULTS_BY_LEARNER: dict[str, Table] = {
    "power": {"noise": 0.15, "best": 2},
    "rwr": {"noise": 0.1, "best": 2},
    "enac": {"noise": 0.03, "rate": 0.03, "batch": 4},
    "reinforce": {"noise": 0.1, "rate": 0.1, "batch": 10},
    "gpomdp": {"noise": 0.03, "rate": 0.03, "batch": 4},
    "finite-differences": {"noise": 0.03, "rate": 0.1, "batch": 4},
}
_CONTROL: Table = {
    "training": {"episodes": 100},
    "search": {"policy": "local-models", "noise": 0.1, "last_noise": 0.1, "settling": 60, "batch": 10, "memory": 40},
}
_DEFAULTS_BY_TASK_AND_LEARNER: dict[tuple[str, str], Table] = {
    ("TBall-v0", "enac"): {
        "search": {"noise": 0.1, "rate": 0.1, "batch": 5}
    },  # the optimum is further from the demonstration
    **{("ThreeJointArm-v0", learner): _CONTROL for learner in LEARNERS},
}


def get_search_defaults(search: object, env: str, rehearsal: object) -> list[Table]:
    """Return settings layers in increasing precedence. `search` and `rehearsal` are unvalidated tables."""
    learner = search.get("learner") if isinstance(search, dict) else None
    is_rehearsal = isinstance(rehearsal, dict) and rehearsal.get("enabled")
    if learner not in LEARNERS:
        return []
    if env:
        return [
            _TASK,
            {"search": _TASK_DEFAULTS_BY_LEARNER[learner]},
            _DEFAULTS_BY_TASK_AND_LEARNER.get((env.rpartition(":")[2], learner), {}),
        ]
    batch_layers = [] if learner in ("power", "rwr") else [{"search": {"batch": 5}}]
    return [_GAME, *batch_layers, *([_REHEARSAL] if is_rehearsal else [])]
