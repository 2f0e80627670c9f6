"""The rows of a run's tables, and the statistics of updates."""

import operator

import attrs


@attrs.frozen
class EpisodeRow:
    episode: int  # index from 1, test episodes included
    kind: str  # "train", "test", "probe", or "cut" by a safety rule
    steps: int
    total_reward: float
    success: bool
    total_steps: int  # cumulative, of training episodes
    updates: int  # cumulative
    seconds: float  # cumulative wall time


@attrs.frozen
class UpdateRow:
    """Means over the updates since the previous row."""

    updates: int
    critic_loss: float
    actor_loss: float
    demonstrations_per_batch: float


@attrs.frozen
class UpdateReport:
    """Sums over `updates` updates."""

    updates: int = 0
    critic_loss: float = 0.0
    actor_updates: int = 0
    actor_loss: float = 0.0
    demonstrations: float = 0.0  # number of demonstration transitions sampled

    def __add__(self, other: UpdateReport) -> UpdateReport:
        return UpdateReport(
            *map(operator.add, attrs.astuple(self, recurse=False), attrs.astuple(other, recurse=False), strict=True)
        )

    def compute_means(self, total_updates: int) -> UpdateRow:
        actor_loss = self.actor_loss / max(self.actor_updates, 1)
        return UpdateRow(total_updates, self.critic_loss / self.updates, actor_loss, self.demonstrations / self.updates)
