"""Settings of the training loop."""

import attrs

from domain.setting import require_setting, setting


@attrs.frozen
class TrainingSettings:
    """Training ends at `episodes`, at `steps`, after a passed test or by early stopping, whichever is first."""

    episodes: int = setting(
        1_000_000, "Maximum episodes, practice and tests included (`--episodes`).", within=(0, 10_000_000)
    )
    steps: int = setting(400_000, "Maximum training steps.", within=(1, 1_000_000_000))
    practice_worlds: int = setting(
        192,
        "Simulated worlds that play the actor-critic's training episodes at once, so that the backend only tests. "
        "With 0, the backend plays them, and other defaults apply.",
        within=(0, 4096),
    )
    demos: str = setting("", "A file of demonstrations (`--demos`). Without one, the simulated teacher gives them.")
    start_from: str = setting("", "A run whose policy and newest episodes this one starts with (`--from`).")
    teacher_demos: int = setting(
        10, "Demonstrations from the simulated teacher. Invalid with a file.", within=(0, 10_000)
    )
    learn_from_demos: bool = setting(True, "If false, the actor-critic ignores the demonstrations.")
    pretraining_updates: int = setting(0, "Updates on the demonstrations alone.", within=(0, 10_000_000))
    random_steps: int = setting(8000, "Initial steps with planned or random actions.", within=(0, 10_000_000))
    planned_openings: int = setting(
        21, "Initial searches for an action sequence in the model, to start the random episodes.", within=(0, 100)
    )
    planned_steps: tuple[int, ...] = setting(
        (6, 7, 8), "Their lengths, cycled. A long string needs more steps.", within=(1, 50)
    )
    opening_share: float = setting(
        1.0, "Fraction of training episodes truncated early, to sample the first swing more often.", within=(0, 1)
    )
    opening_steps: int = setting(30, "Length of those truncated episodes.", within=(1, 10_000))
    updates_per_step: float = setting(0.025, "k: after an episode, updates for each of its steps.", within=(0, 1000))
    exploration_noise: float = setting(0.1, "Standard deviation of the action noise in training.", within=(0, 2))
    noise_correlation: float = setting(0.0, "Correlation of that noise between consecutive steps.", within=(0, 1))
    settle_steps: int = setting(
        400_000,
        "Steps after each (re)start over which learning rates decay to 20 % and the noise to 50 %. 0 disables decay.",
        within=(0, 1_000_000_000),
    )
    restarts: int = setting(0, "Maximum network reinitializations after too few catches.", within=(0, 100))
    start_steps: int = setting(20_000, "Steps before the restart decision.", within=(1, 1_000_000_000))
    start_catches: int = setting(220, "Fewer catches in those steps trigger a restart.", within=(0, 1_000_000))
    test_every: int = setting(24_000, "Training episodes between tests.", within=(1, 10_000_000))
    test_episodes: int = setting(300, "Episodes per test, without noise or updates.", within=(1, 100_000))
    same_test_starts: bool = setting(
        False, "Use the same reset seeds in every test, so that short tests are comparable."
    )
    pass_rate: float = setting(
        0.993,
        "Test catch rate that ends training. A test stops once this rate is unreachable. 0 disables both.",
        within=(0, 1),
    )
    pass_first_attempt_rate: float = setting(
        0.94, "First-attempt rate that a test needs in addition to `pass_rate`.", within=(0, 1)
    )
    pass_return: float = setting(1e9, "Training also ends when a test's mean return reaches this.")
    patience: int = setting(
        0, "Early stopping: consecutive tests without improvement. 0 disables it.", within=(0, 1_000_000)
    )
    saved_policy: str = setting(
        "best",
        "The policy in policy.pt: the best-tested one, or the one after the final update. A rehearsal saves the best.",
        choices=("best", "final"),
    )
    checkpoint_every: int = setting(10_000, "Updates between checkpoints.", within=(1, 1_000_000_000))
    film: bool = setting(True, "Save a video of a simulated catch when training ends.")

    def __attrs_post_init__(self) -> None:
        require_setting(len(self.planned_steps) > 0, "planned_steps", "must list at least one length, such as [6]")

    def compute_decay_factor(self, final_factor: float, steps: int) -> float:
        """Interpolate linearly from 1 to `final_factor` over `settle_steps`. Without decay, performance oscillates."""
        return 1 - (1 - final_factor) * min(steps / self.settle_steps, 1.0) if self.settle_steps else 1.0
