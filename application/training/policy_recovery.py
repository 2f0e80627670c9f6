"""Restores a run's policy file from its checkpoint."""

import structlog

from application.training.ports import Run
from application.training.state import TrainingState

_log = structlog.get_logger()


def recover_policy(state: TrainingState, run: Run, saved_policy: str) -> None:
    """Rewrite a missing or damaged policy file. An intact file is kept, as it can be newer than the checkpoint."""
    if saved_policy == "final" or state.progress.best_score is None:
        return  # `Trainer` saves the policy with every checkpoint
    if stored_policy := run.load_policy():
        state.best_policy = state.best_policy or stored_policy  # checkpoints of version 0.1.0 contain only the score
    elif state.best_policy:
        run.save_policy(state.best_policy)
        _log.warning("policy.pt was missing or damaged, and has been restored from the checkpoint.")
    else:
        state.progress.best_score = None
        _log.warning(
            "policy.pt is missing or damaged, and this run's checkpoint contains no copy of the best policy. "
            "The latest policy replaces it, and the best test score is discarded."
        )
