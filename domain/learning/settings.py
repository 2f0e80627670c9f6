"""Settings of the learner. DDPG, TD3, DDPGfD and their mixtures are values of these."""

import itertools

import attrs

from domain.setting import require_setting, setting

_MAX_WEIGHTS, _MAX_ACTIVATIONS = 50_000_000, 250_000_000  # several GB each; over 100 times the TD3 paper's sizes


@attrs.frozen
class LearnerSettings:
    """The networks and their update."""

    hidden: tuple[int, ...] = setting((64, 64), "Widths of the hidden layers.", within=(1, 4096))
    critics: int = setting(2, "Number of critics; targets take their minimum.", within=(1, 10))
    normalise: bool = setting(True, "Standardise observations by their running mean and deviation.")
    layer_norm: bool = setting(False, "Normalise the critics' hidden layers.")
    dropout: float = setting(0.0, "Dropout probability of the critics' hidden units.", within=(0, 0.9))
    batch_size: int = setting(256, "Transitions in an update.", within=(1, 16_384))
    updates_per_draw: int = setting(8, "Updates whose batches and TD targets are computed together.", within=(1, 100))
    discount: float = setting(0.92, "γ.", within=(0, 1))
    initial_value: float = setting(0.0, "Initial output of the critics; best near the return of an idle policy.")
    n_step: int = setting(6, "Steps in the n-step return.", within=(1, 1000))
    n_step_weight: float = setting(1.0, "λ1, the weight of the n-step loss.", within=(0, 100))
    actor_learning_rate: float = setting(1e-3, "Adam's step size for the actor.", within=(0, 1))
    critic_learning_rate: float = setting(3e-3, "Adam's step size for the critics.", within=(0, 1))
    weight_decay: float = setting(0.0, "λ2, the L2 penalty.", within=(0, 1))
    actor_every: int = setting(2, "Policy delay: critic updates per actor update.", within=(1, 100))
    value_weight: float = setting(1.0, "Weight of the critic's value in the actor's loss.", within=(0, 100))
    cloning_weight: float = setting(2.5, "Weight of the squared error to demonstrated actions.", within=(0, 1000))
    q_filter: bool = setting(False, "Clone only where the critic prefers the demonstrated action to the actor's.")
    saturation_penalty: float = setting(0.003, "Weight of the actor's squared output before tanh.", within=(0, 100))
    target_rate: float = setting(0.2, "τ, the Polyak rate of the target networks; 1 is a hard copy.", within=(0, 1))
    target_every: int = setting(8, "Updates between two target network updates.", within=(1, 1_000_000))
    target_noise: float = setting(0.1, "Standard deviation of the target policy smoothing noise.", within=(0, 2))
    target_noise_clip: float = setting(0.25, "Clipping bound of `target_noise`.", within=(0, 2))
    device: str = setting(
        "auto", "Where updates run; auto is CUDA only for large networks or batches.", choices=("auto", "cpu", "cuda")
    )

    def __attrs_post_init__(self) -> None:
        require_setting(1 <= len(self.hidden) <= 8, "hidden", "must list 1 to 8 widths, such as [128, 128]")
        weights = self.critics * sum(inputs * outputs for inputs, outputs in itertools.pairwise(self.hidden))
        require_setting(
            weights <= _MAX_WEIGHTS, "hidden", f"must give the critics at most {_MAX_WEIGHTS:,} weights in all"
        )
        activations = self.batch_size * self.updates_per_draw * self.critics * sum(self.hidden)
        problem = f"× updates_per_draw × critics × hidden units must be at most {_MAX_ACTIVATIONS:,}"
        require_setting(activations <= _MAX_ACTIVATIONS, "batch_size", problem)


@attrs.frozen
class ReplaySettings:
    """The prioritized replay."""

    capacity: int = setting(60_000, "Transitions kept, demonstrations included.", within=(2, 10_000_000))
    example_share: float = setting(
        0.25, "Share of each batch drawn evenly from examples: demonstrations, and the ends of catches.", within=(0, 1)
    )
    catch_steps: int = setting(8, "The last steps of the agent's own catch that count as examples.", within=(0, 10_000))
    replace_demonstrations: bool = setting(
        False, "An episode that beats the worst demonstration replaces it as an example."
    )
    priority_exponent: float = setting(0.3, "α; 0 samples uniformly.", within=(0, 1))
    importance_exponent: float = setting(0.0, "β; 1 fully corrects the sampling bias.", within=(0, 1))
    actor_priority: float = setting(0.0, "λ3, the weight of the squared actor loss in a priority.", within=(0, 100))
    base_priority: float = setting(1e-4, "ε, added to every priority.", within=(1e-12, 100))
    demonstration_priority: float = setting(1e-4, "εd, added to a demonstration's priority.", within=(0, 1e6))
