"""The `.study` directory next to the output of `tune`."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from adapters.storage.episode_files import write_episodes
from adapters.storage.files import make_directory
from domain.errors import InputError
from domain.ports import RawEpisode

REPORT_SUFFIX = ".html"


class TuningDirectory:
    """Implements `TuningWorkspace`."""

    def __init__(self, output_path: Path) -> None:
        self._output_path = output_path

    @property
    def path(self) -> Path:
        return self._output_path.with_suffix(".study")

    @property
    def log_path(self) -> Path:
        return self.path / "log.jsonl"

    def check_ownership(self) -> None:
        for path in (self._output_path, self._output_path.with_suffix(REPORT_SUFFIX), self.path):
            if path.exists() and not self.path.is_dir():
                raise InputError(f"{path} exists, and has no study to resume. Choose another name for --out.")

    def create_directory(self) -> None:
        make_directory(self.path)

    def ensure_demonstrations(self, definition: Mapping[str, Any], record: Callable[[], Sequence[RawEpisode]]) -> Path:
        digest = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:12]
        if not (path := self.path / f"demonstrations-{digest}.csv").exists():
            temporary_path = path.with_stem(f".draft-{os.getpid()}")  # other processes may be recording concurrently
            write_episodes(temporary_path, record())
            temporary_path.replace(path)
        return path

    def get_run_path(self, study_id: str, trial_number: int, run_index: int) -> Path:
        return self._get_trial_path(study_id, trial_number) / str(run_index)

    def delete_runs(self, study_id: str, trial_number: int) -> None:
        shutil.rmtree(self._get_trial_path(study_id, trial_number), ignore_errors=True)

    def _get_trial_path(self, study_id: str, trial_number: int) -> Path:
        return self.path / "runs" / f"{study_id}-trial-{trial_number}"
