"""The port to the trial database and the sampler that concurrent `tune` processes share."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from application.tuning.space import Point
from application.tuning.trial import Trial
from domain.errors import InputError

CODE_DIGEST_KEY = "code digest"  # in a study's definition


class Study(Protocol):
    """A study that any number of processes may open. It stays consistent if one is killed at any point."""

    @property
    def location(self) -> str:
        """Return the database location for messages, without a password."""

    @property
    def identity(self) -> str:
        """Return an ID that distinguishes this study from an earlier one at the same location."""

    def acquire_lock(self) -> AbstractContextManager[None]:
        """Acquire the study's inter-process lock, which all methods below require."""

    def get_definition(self) -> dict[str, Any] | None: ...

    def set_definition(self, definition: Mapping[str, Any]) -> None: ...

    def get_trials(self) -> list[Trial]:
        """Return all trials, ordered by their 0-based number."""

    def add_trial(self, point: Point, final_of: int | None = None) -> Trial: ...

    def save_trial(self, trial: Trial) -> None:
        """Store `trial`. A finished trial is immutable."""

    def lock_trial(self, trial: Trial) -> bool:
        """Lock `trial` until `unlock_trial` or process exit. Return False if it is already locked."""

    def unlock_trial(self, trial: Trial) -> None: ...

    def suggest_points(self, seed: int) -> Iterator[Point]:
        """Yield the sampler's suggestion, followed by a bounded number of random points."""

    def compute_importance(self) -> dict[str, float]:
        """Return the importance of each key, summing to 1, or an empty dict if there are too few trials."""


def check_definition(study: Study, definition: Mapping[str, Any], *, store_if_missing: bool = False) -> None:
    """Raise `InputError` if the study was started with another `definition`."""
    with study.acquire_lock():
        stored = study.get_definition()
        if store_if_missing and not stored:
            study.set_definition(definition)
    stored = stored or dict(definition)
    if stored.get(CODE_DIGEST_KEY) != definition.get(CODE_DIGEST_KEY):
        raise InputError(
            f"The study {study.location} was started with different code (naocup, its numerical libraries or the "
            "task), so new trials would not be comparable. Its results are unchanged. Start another with a new --out."
        )
    for key in {**stored, **definition}:
        if (expected := stored.get(key)) != (actual := definition.get(key)):
            raise InputError(
                f"The study {study.location} began with {expected!r:.80} for {key}, and this command has "
                f"{actual!r:.80}. Resume it with the same settings, or start another with a new --out."
            )
