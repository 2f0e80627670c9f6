"""Figures of a hyperparameter search: trial history, finalists on new seeds, and parameter importance."""

import itertools
import json
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from adapters.report.figure import COLORS, GRAY, RED, ReportFigure, create_panels, get_color
from application.tuning.space import Choices, Interval
from application.tuning.summary import TuningSummary
from application.tuning.trial import COMPLETE, FAILED, PRUNED, STAGES, START, Trial, select_search_trials

_ORIGIN = "simulated"
_MARKER_STYLES: dict[str, dict[str, Any]] = {
    COMPLETE: {"color": COLORS[0]},
    PRUNED: {"edgecolors": GRAY, "facecolors": "white"},
}
_MAX_SLICES = 3


def format_trial_name(trial: Trial) -> str:
    """Return the display name of the finalist `trial`."""
    return "The start" if trial.number == START else f"Trial {trial.final_of}"


def plot_history(summary: TuningSummary) -> ReportFigure:
    trials = select_search_trials(summary.trials)
    figure, (axes,) = create_panels(1, 3.2)
    complete = [trial for trial in trials if trial.state == COMPLETE]
    if complete:
        best = list(itertools.accumulate((trial.score for trial in complete), max))
        numbers = [*(trial.number for trial in complete), trials[-1].number]
        axes.step(numbers, [*best, best[-1]], where="post", color=COLORS[0], alpha=0.4, label="best so far")
    if summary.start:
        axes.axhline(summary.start.score, color=COLORS[1], linestyle="--", linewidth=1, label="the start")
    for state, style in _MARKER_STYLES.items():
        if state_trials := [trial for trial in trials if trial.state == state]:
            axes.scatter(
                [trial.number for trial in state_trials],
                [trial.score for trial in state_trials],
                label=state,
                zorder=3,
                **style,
            )
    if failed := [trial.number for trial in trials if trial.state == FAILED]:
        axes.plot(failed, [0.03] * len(failed), "x", color=RED, transform=axes.get_xaxis_transform(), label=FAILED)
    axes.set(title="Score", xlabel="Trial", xlim=(-0.5, trials[-1].number + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _format_score_axis(axes, summary)
    figure.legend(loc="outside lower center", ncols=5)
    caption = "A pruned trial shows its score when it was stopped. The best score here is biased upwards by selection."
    keys = list(summary.plan.space)
    rows = [
        (
            trial.number,
            trial.state,
            trial.score if trial.scores else "",
            trial.seconds,
            *(trial.point[key] for key in keys),
        )
        for trial in trials
    ]
    return ReportFigure(
        "history", _ORIGIN, "The search", caption, figure, ("trial", "state", "score", "seconds", *keys), rows
    )


def plot_final(summary: TuningSummary) -> ReportFigure:
    figure, (axes,) = create_panels(1, 3.2)
    shares, rows = [(stage + 1) / STAGES for stage in range(STAGES)], []
    other_colors = (get_color(index) for index in itertools.count() if index != 1)
    for trial in summary.final:
        line_style, color = ("o--", COLORS[1]) if trial.number == START else ("o-", next(other_colors))
        axes.plot(shares, trial.curve, line_style, color=color, label=format_trial_name(trial))
        axes.scatter(shares * summary.plan.seeds, trial.scores, 10, color, alpha=0.4)
        rows += [
            (format_trial_name(trial), index // STAGES, shares[index % STAGES], score)
            for index, score in enumerate(trial.scores)
        ]
    axes.set(title="Return" if summary.plan.start.env else "Catches", xlabel="Share of the budget", xticks=shares)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _format_score_axis(axes, summary)
    figure.legend(loc="outside lower center", ncols=5)
    caption = "What the policy that a run would save scores, without exploration. Lines: means. Dots: each seed."
    columns = ("settings", "run", "share_of_budget", "score")
    return ReportFigure("final", _ORIGIN, "Learning on new seeds", caption, figure, columns, rows)


def plot_importance(summary: TuningSummary) -> ReportFigure:
    shares = summary.importance
    figure, (axes,) = create_panels(1, 0.6 + 0.27 * len(shares))
    axes.barh(list(shares), list(shares.values()), color=COLORS[0])
    axes.set_yticks(range(len(shares)), list(shares))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    caption = "How far each setting's values in the best quarter of the trials stand out from those in all (PED-ANOVA)."
    caption += " With a few dozen trials, take it as a hint."
    return ReportFigure("importance", _ORIGIN, "Importance", caption, figure, ("key", "share"), list(shares.items()))


def plot_slices(summary: TuningSummary) -> ReportFigure:
    keys = list(summary.importance)[:_MAX_SLICES]
    figure, panels = create_panels(len(keys), 2.8, sharey=True)
    rows = []
    for axes, key in zip(panels, keys, strict=True):
        dimension = summary.plan.space[key]
        for state, style in _MARKER_STYLES.items():
            state_trials = [trial for trial in select_search_trials(summary.trials) if trial.state == state]
            values = [trial.point[key] for trial in state_trials]
            x_values = [json.dumps(value).strip('"') for value in values] if isinstance(dimension, Choices) else values
            if state_trials:
                axes.scatter(x_values, [trial.score for trial in state_trials], zorder=3, **style)
            rows += [
                (key, value, trial.state, trial.score) for value, trial in zip(x_values, state_trials, strict=True)
            ]
        if isinstance(dimension, Choices):
            axes.margins(x=0.3)
        elif dimension.log:
            axes.set_xscale("log", nonpositive="mask")
            axes.xaxis.set_major_locator(LogLocator(subs=_choose_ticks(dimension), numticks=12))
            axes.xaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        axes.set_title(key)
    _format_score_axis(panels[0], summary)
    caption = "Dots: complete trials. Rings: pruned ones. Good trials at one end of a range suggest a wider range."
    columns = ("key", "value", "state", "score")
    return ReportFigure("slices", _ORIGIN, "Score by the most important settings", caption, figure, columns, rows)


def _choose_ticks(interval: Interval) -> tuple[int, ...]:
    """Return the tick positions within each decade, for a log axis that spans `interval`."""
    ratio = interval.high / interval.low
    return (1, 2, 5) if ratio < 50 else (1, 3) if ratio < 1000 else (1,)


def _format_score_axis(axes: Axes, summary: TuningSummary) -> None:
    if not summary.plan.start.env:
        top = max(axes.get_ylim()[1], 0.1)
        axes.set_ylim(-0.04 * top, top)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
