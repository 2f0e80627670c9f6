"""The report's data on one run."""

from collections.abc import Sequence

import attrs

from application.reporting.actor_critic_snapshot import ActorCriticSnapshot
from application.reporting.episode_sampling import EpisodeSample, find_mismatched_evaluations, sample_episodes
from application.reporting.explanation import Explanation, explain_run
from application.reporting.history import Archive, RunHistory
from application.reporting.scores import Score, list_scores
from application.reporting.wear import Wear, compute_wear
from domain.drawing import RobotVisualModel


@attrs.frozen(eq=False)
class RunDetail:
    sample: EpisodeSample
    explanation: Explanation | None


@attrs.frozen(eq=False)
class RunFindings:
    run: RunHistory
    scores: Sequence[Score]
    wear: Wear | None
    details: Sequence[RunDetail] = ()  # one per origin
    mismatched_evaluations: Sequence[str] = ()  # origins whose robot evaluation `details` exclude
    visual_model: RobotVisualModel | None = None  # for the animations of `details`


def summarize_run(run: RunHistory, archive: Archive) -> RunFindings:
    wear = compute_wear(run, archive.read_conditions()) if run.plays_game and run.episodes else None
    return RunFindings(run, list_scores(run), wear)


def add_details(
    findings: RunFindings, archive: Archive, visual_model: RobotVisualModel, actor_critic: ActorCriticSnapshot | None
) -> RunFindings:
    """Add episode samples and their explanations. Without `actor_critic`, add only the episodes to animate."""
    run = findings.run
    if actor_critic:
        samples = sample_episodes(run, archive)
        details = [RunDetail(sample, explain_run(run, archive, sample, actor_critic)) for sample in samples]
    else:
        details = [RunDetail(sample, None) for sample in sample_episodes(run, archive, max_count=1)]
    mismatched_origins = find_mismatched_evaluations(run, archive)
    return attrs.evolve(findings, details=details, mismatched_evaluations=mismatched_origins, visual_model=visual_model)
