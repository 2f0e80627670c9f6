"""Figures that compare runs: learning curves, losses, robot episodes, temperatures and operating time."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from adapters.report.figure import GRAY, GREEN, RED, ReportFigure, create_panels
from application.reporting.curves import (
    compute_curve_over_seeds,
    compute_test_curve,
    find_rig_differences,
    format_group_name,
    group_by_settings,
    has_training_episodes,
)
from application.reporting.findings import RunFindings
from application.reporting.history import RunHistory
from domain.arrays import Floats
from domain.reports import EpisodeRow, UpdateRow

RunColors = Mapping[RunHistory, str]

_MAX_POINTS = 200  # per line
_MINUTE, _HOUR = 60.0, 3600.0  # s


def plot_learning_curves(runs: Sequence[RunHistory], colors: RunColors) -> ReportFigure:
    """Plot success, return and episode length by training step. `runs` share one task and one origin."""
    first_run, groups = runs[0], group_by_settings(runs)
    titles = {"success": "Catches" if first_run.plays_game else "Successes", "total_reward": "Return"}
    if not first_run.plays_throws:
        titles["steps"] = "Steps in an episode"
    if not any(run.knows_success for run in runs):
        del titles["success"]
    figure, panels = create_panels(len(titles), 3.5, width_ratios=[1.7] + [1] * (len(titles) - 1))
    names = list(map(format_group_name, groups))
    rows = []
    for axes, (measure, title) in zip(panels, titles.items(), strict=True):
        for name, group in zip(names, groups, strict=True):
            color, curve = colors[group[0]], compute_curve_over_seeds(group, measure)
            axes.fill_between(curve.steps, *curve.estimates.T[1:], color=color, alpha=0.18, linewidth=0)
            axes.plot(curve.steps, curve.estimates[:, 0], color=color, marker="." if len(curve.steps) == 1 else "")
            kind = "training" if has_training_episodes(group) else "test"
            if kind == "training" or len(group) > 1:  # a single run's tests follow below
                rows += [(name, kind, measure, *point) for point in np.c_[curve.steps, curve.estimates].tolist()]
            for run in group:
                tests = compute_test_curve(run, measure)
                if len(group) == 1:
                    axes.vlines(tests.steps, *tests.estimates.T[1:], color=color, alpha=0.45, linewidth=1)
                axes.plot(tests.steps, tests.estimates[:, 0], "o", color=color, markersize=4, markerfacecolor="white")
                rows += [(run.name, "test", measure, *point) for point in np.c_[tests.steps, tests.estimates].tolist()]
        _label_axes(axes, title, "Throws of training" if first_run.plays_throws else "Steps of training")
        if measure == "success":
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        elif measure == "steps":
            axes.set_ylim(bottom=0)
    _add_legend(figure, {name: colors[group[0]] for name, group in zip(names, groups, strict=True)})
    caption = "Lines: training, with exploration noise. Rings: tests, without. Bands and bars: 95 % intervals"
    caption += ", over the seeds where runs differ in nothing else." if len(groups) < len(runs) else "."
    if not all(map(has_training_episodes, groups)):
        caption += " For runs that store no training episodes, the line connects the tests."
    training = first_run.settings.training
    if training.opening_share and not first_run.settings.search.enabled and has_training_episodes(runs):
        caption += f" Training cuts {100 * training.opening_share:.0f} % of its episodes off after"
        effect = (
            "and counts those without a catch as misses" if first_run.plays_game else "which shortens their returns"
        )
        caption += f" {training.opening_steps} steps, {effect}."
    caption += _describe_rig_differences(runs)
    columns = ("run", "episodes", "measure", "training_steps", "mean", "ci95_low", "ci95_high")
    return ReportFigure(
        "learning",
        first_run.learning_origin,
        f"Learning {first_run.task_label}",
        caption,
        figure,
        columns,
        rows,
    )


def plot_losses(runs: Sequence[RunHistory], colors: RunColors) -> ReportFigure:
    titles = {"critic_loss": "Critic's loss", "actor_loss": "Actor's loss"}
    titles["demonstrations_per_batch"] = "Demonstrations in a batch"
    figure, panels = create_panels(len(titles), 2.8)
    for axes, (field, title) in zip(panels, titles.items(), strict=True):
        for run in runs:
            points = np.array([(update.updates, getattr(update, field)) for update in run.updates])
            means = np.array([part.mean(axis=0) for part in _split_table(points)])
            axes.plot(*means.T, color=colors[run], linewidth=1.2, marker="o" if len(means) == 1 else "")
        _label_axes(axes, title, "Updates")
    for axes in panels[::2]:
        axes.set_ylim(bottom=0)
    _add_legend(figure, _map_names_to_colors(runs, colors))
    caption = (
        "The critic's loss is its error in predicting returns. The actor's falls as the critic expects more of it. "
        "Demonstrations fill less of each batch as the learner's own episodes take over."
    )
    caption += _describe_rig_differences(runs)
    columns = ("run", *attrs.fields_dict(UpdateRow))
    rows = [(run.name, *attrs.astuple(update)) for run in runs for update in run.updates]
    return ReportFigure("losses", runs[0].learning_origin, f"Losses on {runs[0].task}", caption, figure, columns, rows)


def plot_robot_episodes(run: RunHistory) -> ReportFigure:
    """Plot the length and outcome of each episode that the rehearsal `run` played on the robot."""
    figure, (axes,) = create_panels(1, 2.4)
    for outcome, color in (("probe", GRAY), ("caught", GREEN), ("missed", RED), ("cut short", "#e0b01f")):
        if outcome_rows := [row for row in run.episodes if _format_outcome(row) == outcome]:
            numbers, step_counts = [row.episode for row in outcome_rows], [row.steps for row in outcome_rows]
            axes.bar(numbers, step_counts, 0.6, color=color, label=outcome)
    axes.set(xlabel="Episode", ylabel="Steps")
    axes.xaxis.set_major_locator(MaxNLocator(20, integer=True))
    axes.grid(visible=False, axis="x")
    figure.legend(loc="outside upper right", ncols=4)
    caption = "A rehearsal learns in a fitted simulator. The robot only probes its link and tries the policy."
    rows = [(row.episode, _format_outcome(row), row.steps, row.total_reward) for row in run.episodes]
    columns = ("episode", "outcome", "steps", "return")
    return ReportFigure(
        "robot-episodes", run.origin, f"The robot's episodes in {run.name}", caption, figure, columns, rows
    )


def plot_heat_and_time(findings: Sequence[RunFindings], colors: RunColors) -> ReportFigure:
    figure, (temperature_axes, time_axes) = create_panels(2, 2.9)
    run_wear = [(item.run, item.wear) for item in findings if item.wear]
    first_run, rows = run_wear[0][0], []
    unit, unit_name = (
        (_HOUR, "hours") if max(wear.total_times[-1] for _, wear in run_wear) > 3 * _HOUR else (_MINUTE, "minutes")
    )
    for run, wear in run_wear:
        table = np.c_[
            [row.episode for row in run.episodes], wear.max_temperatures, wear.playing_times, wear.total_times
        ]
        peaks = np.array([np.fmax.reduce(part) for part in _split_table(table)])
        style: dict[str, Any] = {"color": colors[run], "linewidth": 1.2, "marker": "." if len(peaks) < 30 else ""}
        temperature_axes.plot(peaks[:, 0], peaks[:, 1], **style)
        time_axes.plot(peaks[:, 0], peaks[:, 3] / unit, **style)
        time_axes.plot(peaks[:, 0], peaks[:, 2] / unit, color=colors[run], linewidth=1.2, linestyle=":")
        rows += [(run.name, *line) for line in table.tolist()]
    safety = first_run.settings.safety
    for limit, color in ((safety.start_temperature, GRAY), (safety.stop_temperature, RED)):
        temperature_axes.axhline(limit, color=color, linewidth=1, linestyle="--")
    _label_axes(temperature_axes, "Hottest joint, °C", "Episode")
    _label_axes(time_axes, f"Robot time, {unit_name}", "Episode")
    temperature_axes.set_ylim(20, 80)
    time_axes.set_ylim(bottom=0)
    _add_legend(figure, _map_names_to_colors([run for run, _ in run_wear], colors))
    caption = (
        f"Above {safety.start_temperature:g} °C the robot rests before the next episode, and at "
        f"{safety.stop_temperature:g} °C an episode is cut. Dotted: time in play. Solid: with preparation and cooling"
    )
    caption += ", as a robot would have needed it." if first_run.origin == "simulated" else "."
    caption += " Simulated practice is not included." * any(run.practice for run, _ in run_wear)
    caption += _describe_rig_differences([run for run, _ in run_wear])
    columns = ("run", "episode", "hottest_celsius", "playing_s", "taken_s")
    return ReportFigure("heat-and-time", first_run.origin, "Heat and robot time", caption, figure, columns, rows)


def _describe_rig_differences(runs: Sequence[RunHistory]) -> str:
    keys = find_rig_differences(runs) if runs[0].plays_game else []
    return f" These runs used different rigs: they differ in {', '.join(keys)}." if keys else ""


def _format_outcome(row: EpisodeRow) -> str:
    return {"probe": "probe", "cut": "cut short"}.get(row.kind, "caught" if row.success else "missed")


def _split_table(table: Floats) -> list[Floats]:
    return np.array_split(table, min(len(table), _MAX_POINTS))


def _label_axes(axes: Axes, title: str, x_label: str) -> None:
    axes.set(title=title, xlabel=x_label)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _map_names_to_colors(runs: Sequence[RunHistory], colors: RunColors) -> dict[str, str]:
    return {
        group[0].name + " and its other seeds" * bool(group[1:]): colors[group[0]] for group in group_by_settings(runs)
    }


def _add_legend(figure: Figure, colors: Mapping[str, str]) -> None:
    lines, names = [Line2D([], [], color=color, linewidth=3) for color in colors.values()], colors.keys()
    column_count = 3
    figure.set_figheight(figure.get_figheight() + 0.25 * ((len(lines) - 1) // column_count))
    figure.legend(lines, [textwrap.fill(name, 36) for name in names], loc="outside upper right", ncols=column_count)
