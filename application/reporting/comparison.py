"""Compares variants over their seeds, for `study` and `report`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import attrs

from application.reporting.thresholds import FinishedTest, Threshold
from domain.explanation.intervals import Estimate
from domain.seed_statistics import SeedScore, estimate_improvement, estimate_iqm

RATES, STEPS = ("success_rate", "first_attempt_rate"), "steps_to_threshold"
METRICS = (*RATES, "mean_return", STEPS)
ALL_PANELS = "All panels"
MAX_PAIRED_VARIANTS = 8  # above this count, each variant is compared only with the first


@attrs.frozen
class SeedGroup:
    """The runs of one variant on one task, which `panel` names."""

    panel: str
    variant: str
    source: str  # names the episodes behind all metrics except `STEPS`, such as "Evaluation"
    threshold: Threshold | None
    scores: Mapping[int, Mapping[str, SeedScore]]  # by seed and metric

    def list_scores(self, metric: str) -> list[SeedScore]:
        return [scores[metric] for scores in self.scores.values() if metric in scores]


@attrs.frozen
class Aggregate:
    panel: str
    variant: str
    metric: str
    run_count: int
    censored_count: int
    iqm: Estimate  # its bounds are NaN with too few seeds, and censoring can make the upper one infinite
    is_lower_bound: bool  # censored runs leave the interquartile mean unknown, and greater than `iqm.mean`


@attrs.frozen
class Improvement:
    panel: str
    variant: str
    baseline: str
    metric: str
    probability: Estimate  # that a run of `variant` is better than a run of `baseline`


@attrs.frozen
class Comparison:
    origin: str
    groups: Sequence[SeedGroup]
    aggregates: Sequence[Aggregate]
    improvements: Sequence[Improvement]


def collect_scores(
    success_rate: float | None,
    first_attempt_rate: float | None,
    mean_return: float | None,
    threshold: Threshold | None,
    tests: Sequence[FinishedTest],
) -> dict[str, SeedScore]:
    """Return one run's score for each metric that it has."""
    values = zip(METRICS, (success_rate, first_attempt_rate, mean_return), strict=False)
    scores = {metric: SeedScore(value) for metric, value in values if value is not None}
    return scores | ({STEPS: threshold.count_steps(tests)} if threshold else {})


def compare_groups(origin: str, groups: Sequence[SeedGroup]) -> Comparison:
    """Compare the variants within each panel, and across panels those variants that all panels have."""
    panels: dict[str, dict[str, SeedGroup]] = {}
    for group in groups:
        panels.setdefault(group.panel, {})[group.variant] = group
    scopes = [(panel, {name: [group] for name, group in variants.items()}) for panel, variants in panels.items()]
    if len(panels) > 1:
        shared_names = [group.variant for group in groups if all(group.variant in row for row in panels.values())]
        scopes.append((ALL_PANELS, {name: [row[name] for row in panels.values()] for name in shared_names}))
    return Comparison(
        origin,
        groups,
        [aggregate for scope in scopes for aggregate in _iterate_aggregates(*scope)],
        [improvement for scope in scopes for improvement in _iterate_improvements(*scope)],
    )


def _iterate_aggregates(panel: str, variants: Mapping[str, Sequence[SeedGroup]]) -> Iterator[Aggregate]:
    """`variants` holds one group per task."""
    for variant, groups in variants.items():
        for metric in METRICS if len(groups) == 1 else RATES:  # only rates have the same scale on all tasks
            if all(strata := [group.list_scores(metric) for group in groups]):
                censored_count = sum(score.is_censored for stratum in strata for score in stratum)
                yield Aggregate(panel, variant, metric, sum(map(len, strata)), censored_count, *estimate_iqm(strata))


def _iterate_improvements(panel: str, variants: Mapping[str, Sequence[SeedGroup]]) -> Iterator[Improvement]:
    """Compare each variant with the earlier ones. `variants` holds one group per task."""
    name_pairs = list(itertools.combinations(variants, 2))
    if len(variants) > MAX_PAIRED_VARIANTS:
        name_pairs = name_pairs[: len(variants) - 1]
    for (baseline, variant), metric in itertools.product(name_pairs, METRICS):
        group_pairs = list(zip(variants[variant], variants[baseline], strict=True))
        if metric == STEPS:  # fewer steps are better
            pairs = [(y.list_scores(metric), x.list_scores(metric)) for x, y in group_pairs]
        elif all(x.source == y.source for x, y in group_pairs):
            pairs = [(x.list_scores(metric), y.list_scores(metric)) for x, y in group_pairs]
        else:
            continue
        if all(map(all, pairs)):
            yield Improvement(panel, variant, baseline, metric, estimate_improvement(pairs))
