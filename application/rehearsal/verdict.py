"""The conclusion of a rehearsal: what the robot has shown, and whether the simulation predicts it."""

import math
from collections.abc import Sequence

import attrs

from application.evaluation import FIRST_ATTEMPT_STEPS
from application.rates import format_rate
from domain.game.recording import Recording
from domain.game.settings import ATTEMPT_STEPS
from domain.statistics import compute_wilson_interval

_SIGNIFICANCE = 0.1  # of the robot's first attempts under the simulated rate, below which they contradict it


@attrs.frozen
class Evidence:
    trials: Sequence[Recording]  # of the final policy, without cut episodes
    episode_count: int  # on the robot, probes included
    streak: int  # its latest consecutive catches at the first attempt
    required_streak: int
    simulated_rates: tuple[float, float] | None  # its catch rate and first-attempt rate in the fitted simulator
    is_calibrated: bool
    unexplained: Sequence[str]  # by the latest fit
    diagnosis: str  # of the failed swings; empty if there are none


@attrs.frozen
class Verdict:
    text: str
    is_proven: bool
    predicted_rate: float | None  # None if the simulation cannot predict the robot


def is_first_attempt_catch(recording: Recording) -> bool:
    return recording.success and count_swings(recording) == 1


def count_swings(recording: Recording) -> int:
    """Return the attempts of an episode. A catch after `FIRST_ATTEMPT_STEPS` follows at least one failed attempt."""
    step_count = len(recording.step_records) - 1
    return 1 if step_count <= FIRST_ATTEMPT_STEPS else max(math.ceil(step_count / ATTEMPT_STEPS), 1 + recording.success)


def build_verdict(evidence: Evidence) -> Verdict:
    is_proven, objection = evidence.streak >= evidence.required_streak, _find_objection(evidence)
    lines = [_describe_robot_results(evidence.trials)]
    if rates := evidence.simulated_rates:
        scores = f"{format_rate(rates[0])} catches, {format_rate(rates[1])} at the first attempt"
        lines.append(f"Simulated: {scores}." + (f" This cannot predict the robot: {objection}" if objection else ""))
    streak = f"{evidence.streak} in a row at the first attempt"
    if is_proven:
        lines.append(f"Proven: {streak}.")
    else:
        lines.append(f"Not proven: {streak}, and {evidence.required_streak} are required.")
        lines += [evidence.diagnosis] if evidence.diagnosis else []
        episode_limit = evidence.episode_count + evidence.required_streak - evidence.streak
        lines.append(f"Next: resume the run with --episodes {episode_limit} or more.")
    return Verdict("\n".join(lines), is_proven, rates[0] if rates and not objection else None)


def _describe_robot_results(trials: Sequence[Recording]) -> str:
    if not trials:
        return "On the robot: this policy has not played."
    catch_count, swing_count = sum(trial.success for trial in trials), sum(map(count_swings, trials))
    return (
        f"On the robot: this policy caught in {_format_count(catch_count, len(trials), 'episodes')}, "
        f"with {_format_count(catch_count, swing_count, 'swings')}."
    )


def _format_count(count: int, total: int, unit: str) -> str:
    low, high = compute_wilson_interval(count, total)
    return f"{count} of {total} {unit} (95 % interval {low:.0%} to {high:.0%})"


def _find_objection(evidence: Evidence) -> str:
    """Return why the simulated rates do not predict the robot, or an empty string."""
    from scipy.special import bdtr

    if not evidence.is_calibrated:
        return "the simulator was not fitted to it."
    if not ((trials := evidence.trials) and evidence.simulated_rates):
        return "the robot has not confirmed it."
    catch_count = sum(map(is_first_attempt_catch, trials))
    if bdtr(catch_count, len(trials), evidence.simulated_rates[1]) < _SIGNIFICANCE:
        return f"the robot caught only {catch_count} of {len(trials)} at the first attempt."
    return f"the fit is incomplete. {' '.join(evidence.unexplained)}" if evidence.unexplained else ""
