"""Settings of policy search and of the throw-based game."""

import attrs

from domain.setting import require_setting, setting

LEARNERS = ("power", "rwr", "enac", "reinforce", "gpomdp", "finite-differences")


@attrs.frozen
class SearchSettings:
    """Policy search on a movement primitive. Noise and rate are in units of half an action's range."""

    learner: str = setting(
        "none", "Policy search algorithm. Any value but `none` replaces the actor-critic.", choices=("none", *LEARNERS)
    )
    policy: str = setting(
        "primitive",
        "Policy class: an open-loop primitive or, for rwr on a task, a controller of local linear models.",
        choices=("primitive", "local-models"),
    )
    demonstration: int = setting(
        0,
        "1-based index of the demonstration to imitate. 0 selects the best throw or the highest return.",
        within=(0, 1_000_000),
    )
    basis_spacing: float = setting(
        4.0, "Steps between basis functions. A throw has 25 steps per second.", within=(1, 10_000)
    )
    model_width: float = setting(
        0.12, "Standard deviation of a local model's kernel, in joint angle, rad.", within=(0.02, 10)
    )
    noise: float = setting(0.25, "Initial standard deviation of the exploration noise.", within=(1e-6, 10))
    last_noise: float = setting(
        0.3, "Final fraction of `noise` and `rate`, reached after `settling`.", within=(1e-3, 1)
    )
    settling: int = setting(70, "Rollouts over which `noise` and `rate` decay.", within=(1, 10_000_000))
    batch: int = setting(1, "Rollouts between updates.", within=(1, 10_000))
    memory: int = setting(100, "power and rwr: number of recent rollouts to select the best from.", within=(2, 10_000))
    best: int = setting(5, "power and rwr: number of best rollouts that are averaged.", within=(1, 10_000))
    rate: float = setting(0.1, "Gradient methods: average change of a weight per update.", within=(1e-6, 10))

    def __attrs_post_init__(self) -> None:
        require_setting(self.best < self.memory, "best", f"must be less than memory ({self.memory})")
        require_setting(self.batch > 1 or not self.uses_gradient, "batch", "must be at least 2, to estimate a gradient")
        require_setting(
            self.policy == "primitive" or self.learner in ("none", "rwr"), "learner", "must be rwr for this policy"
        )

    @property
    def enabled(self) -> bool:
        return self.learner != "none"

    @property
    def uses_gradient(self) -> bool:
        """Whether `learner` is a gradient method."""
        return self.learner not in ("none", "power", "rwr")

    def count_bases(self, steps: int) -> int:
        return max(round(steps / self.basis_spacing), 1) + 1

    def compute_decay_factor(self, rollouts: int) -> float:
        """Return the factor on `noise` and `rate`, which decays from 1 to `last_noise` over `settling` rollouts."""
        return float(self.last_noise ** min(rollouts / self.settling, 1.0))


@attrs.frozen
class ThrowSettings:
    """Execution and scoring of throws, for policies that are movement primitives."""

    space: str = setting(
        "joint", "Space of the primitive: joint angles, or the pose of the cup's opening.", choices=("joint", "task")
    )
    judge: str = setting(
        "observer",
        "Source of the miss distance. With `operator`, no observer is needed.",
        choices=("observer", "operator"),
    )
    calm: bool = setting(True, "Damp the ball's swing before each throw.")
    calm_swing: float = setting(0.004, "Swing amplitude below which damping ends, m.", within=(0.001, 0.2))
    tries: int = setting(
        100, "Maximum throws within the duration of `game.max_steps`. A training episode has one.", within=(1, 1000)
    )
    miss_scale: float = setting(
        0.05, "Miss distance at which the closeness reward is 37 % of its maximum, m.", within=(0.001, 1)
    )
