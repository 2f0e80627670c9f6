"""Figures that explain one run."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from adapters.report.figure import COLORS, GRAY, RED, ReportFigure, create_panels
from application.reporting.explanation import Attribution, Explanation, ValueTrace
from application.reporting.history import RunHistory
from domain.explanation.flight import ReconstructedFlight
from domain.explanation.misses import ADVICE, CAUSES
from domain.game.joints import JOINT_NAMES

_MAX_INPUTS, _MAX_ACTIONS = 32, 6  # in the figure; the CSV table is complete
_MOTION_DURATION = 2.5  # s before the end of an episode
_BLUE = COLORS[0]


def plot_explanations(run: RunHistory, origin: str, explanation: Explanation) -> Iterator[ReportFigure]:
    if explanation.attribution:
        yield _plot_attribution(run, origin, explanation.attribution)
    if explanation.value_traces:
        yield _plot_values(run, origin, explanation.value_traces)
    if explanation.catches:
        yield _plot_motion(run, origin, explanation)
    if explanation.miss_counts:
        yield _plot_misses(origin, explanation.miss_counts)


def _plot_attribution(run: RunHistory, origin: str, attribution: Attribution) -> ReportFigure:
    effects = 100 * np.array(list(attribution.effects.values()))  # (phases, inputs, actions)
    ranked_inputs = np.argsort(-effects.mean(axis=(0, 2)), kind="stable")[:_MAX_INPUTS]
    actions = attribution.actions[:_MAX_ACTIONS]
    figure, panels = create_panels(len(effects), 1.0 + 0.22 * len(ranked_inputs), sharey=True)
    max_effect = max(effects.max(), 1.0)
    for axes, phase, table in zip(panels, attribution.effects, effects[:, ranked_inputs, : len(actions)], strict=True):
        axes.pcolormesh(table, cmap="Blues", vmin=0, vmax=max_effect, edgecolors="white", linewidth=0.5)
        for (y, x), effect in np.ndenumerate(table):
            text_color = "white" if effect > 0.55 * max_effect else "#232a34"
            axes.text(
                x + 0.5, y + 0.5, f"{effect:.0f}", ha="center", va="center", size=9, color=text_color, in_layout=False
            )
        names = [
            name.removeprefix("R").replace("Shoulder", "Shoulder\n").replace("Wrist", "Wrist\n") for name in actions
        ]
        axes.set_xticks(
            np.arange(len(actions)) + 0.5, [name.replace("action ", "action\n") for name in names], size=9.5
        )
        axes.set_title(f"{phase} ({attribution.step_counts[phase]} steps)")
        axes.grid(visible=False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(np.arange(len(ranked_inputs)) + 0.5, [attribution.inputs[index] for index in ranked_inputs])
    panels[0].invert_yaxis()
    summary = (
        f"depends most on “{attribution.inputs[ranked_inputs[0]]}”"
        if effects.max() >= 0.5
        else "hardly responds to any input"
    )
    caption = (
        f"The policy {summary}. Each number is how far an action moves, in percent of its range, when that input "
        "takes its value from another step of the same phase. "
    )
    caption += (
        "Start: the ball is nearly at rest. Swing: it is moving. Flight: it is near the cup's height."
        if run.plays_game
        else "The phases are the thirds of an episode."
    )
    rows = [
        (phase, attribution.inputs[index], attribution.actions[action], float(effect))
        for phase, table in zip(attribution.effects, effects, strict=True)
        for (index, action), effect in np.ndenumerate(table)
    ]
    title = "What drives each joint" if run.plays_game else "What drives each action"
    return ReportFigure(
        "attribution", origin, title, caption, figure, ("phase", "input", "action", "effect_percent"), rows
    )


def _plot_values(run: RunHistory, origin: str, traces: Sequence[ValueTrace]) -> ReportFigure:
    figure, panels = create_panels(len(traces), 2.8, sharey=True)
    rows: list[tuple[object, ...]] = []
    for axes, trace in zip(panels, traces, strict=True):
        episode, steps = trace.episode, np.arange(1, len(trace.predicted_values) + 1)
        returns = np.full(len(steps), np.nan) if trace.returns is None else trace.returns
        marker = "o" if len(steps) < 30 else ""
        axes.plot(steps, trace.predicted_values, color=_BLUE, marker=marker, markersize=4)
        axes.plot(steps, returns, color=GRAY, linestyle="--", marker=marker, markersize=3)
        outcome = (("A miss", "A catch") if run.plays_game else ("A failure", "A success"))[episode.success]
        axes.set(
            title=f"{outcome}: {episode.label}" if run.knows_success else episode.label.capitalize(), xlabel="Step"
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        rows += [(episode.label, *line) for line in np.c_[steps, trace.predicted_values, returns].tolist()]
    panels[0].set_ylabel("Return to come")
    lines = [Line2D([], [], color=_BLUE), Line2D([], [], color=GRAY, linestyle="--")]
    figure.legend(lines, ["expected by the critic", "received"], loc="outside upper right", ncols=2)
    caption = (
        "What the newest critic expects from each step on. A sudden drop marks the step at which things went wrong. "
        "What was received is known only for an episode that was not cut off."
    )
    columns = ("episode", "step", "expected", "received")
    return ReportFigure("critic", origin, "The critic's value along an episode", caption, figure, columns, rows)


def _plot_motion(run: RunHistory, origin: str, explanation: Explanation) -> ReportFigure:
    joints = run.settings.game.joints
    figure, panels = create_panels(len(joints) + 1, 2.9, sharex=True)
    demonstration_label = f"demonstrations ({' and '.join(explanation.demonstration_origins)})"
    series = {
        demonstration_label: (explanation.demonstrations, "#e0781f"),
        "the policy's catches": (explanation.catches, _BLUE),
    }
    series = {name: entry for name, entry in series.items() if entry[0]}
    rows: list[tuple[object, ...]] = []
    for name, (flights, color) in series.items():
        for number, flight in enumerate(flights, 1):
            table = _tabulate_final_motion(flight, joints)
            for axes, column in zip(panels, table.T[1:], strict=True):
                axes.plot(table[:, 0], column, color=color, alpha=min(0.2 + 1.5 / len(flights), 1), linewidth=1)
            rows += [(name, number, *line) for line in table.tolist()]
    for axes, title in zip(panels, [*(f"{joint}, °" for joint in joints), "Ball above knot, cm"], strict=True):
        axes.set(title=title, xlabel="Seconds to the end")
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    lines = [Line2D([], [], color=color, linewidth=3) for _, color in series.values()]
    figure.legend(lines, list(series), loc="outside upper right", ncols=2)
    caption = "The last seconds of the newest catches. A narrow bundle means that the policy repeats one swing."
    columns = ("motion", "number", "time_s", *(f"{joint}_deg" for joint in joints), "ball_above_knot_cm")
    title = "The policy's motion" + " against the demonstrations" * bool(explanation.demonstrations)
    return ReportFigure("motion", origin, title, caption, figure, columns, rows)


def _tabulate_final_motion(flight: ReconstructedFlight, joints: Sequence[str]) -> np.ndarray:
    """Return (N, joints + 2): time to the end in s, joint angles in degrees, and ball height above the knot in cm."""
    angles = np.degrees(flight.angles[:, [JOINT_NAMES.index(joint) for joint in joints]])
    table = np.column_stack([flight.times - flight.times[-1], angles, 100 * (flight.balls - flight.knots)[:, 2]])
    return table[table[:, 0] > -_MOTION_DURATION][::2]


def _plot_misses(origin: str, counts: Mapping[str, int]) -> ReportFigure:
    figure, (axes,) = create_panels(1, 3.0)
    bars = axes.barh([cause.capitalize() for cause in counts], list(counts.values()), 0.65, color=RED)
    axes.bar_label(bars, [f"{count} · {CAUSES[cause]}" for cause, count in counts.items()], padding=6)
    axes.set(xlim=(0, 2.4 * max(counts.values())), xticks=[])
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.spines["bottom"].set_visible(False)
    caption = (
        f"The newest misses, {sum(counts.values())} in all, judged from the encoders and the ball measurements. "
        "An episode's first throw decides, unless the ball was lost or ended jammed."
    )
    caption += "".join(f" {cause.capitalize()}: {ADVICE[cause]}" for cause, count in counts.items() if count)
    return ReportFigure("misses", origin, "Misses by cause", caption, figure, ("cause", "misses"), list(counts.items()))
