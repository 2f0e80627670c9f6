"""Stores the runs of studies in directories named by a digest of their settings, input data and code."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs

from adapters.storage.digests import compute_data_digest
from adapters.storage.files import replace_atomically
from adapters.storage.record_formats import RecordFormat
from adapters.storage.run_archive import RunArchive
from adapters.storage.run_lock import lock_directory
from adapters.storage.settings_file import RUN_SETTINGS
from application.evaluation import Evaluation
from application.reporting.history import RunHistory
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.settings.training import TrainingSettings

_EVALUATION_FILE, _DEMONSTRATION_FILE = "evaluation-{}.json", "recorded-{}.csv"  # with the episode count
_EVALUATION_KEYS = ("episodes", "mean_return", "success_rate", "ci95", "median_steps", "excluded", "first_attempt_rate")
_EVALUATION_FORMAT = RecordFormat(Evaluation, {key: key for key in _EVALUATION_KEYS})


@attrs.frozen
class StudyDirectory:
    """Implements `StudyStore`."""

    path: Path
    compute_code_digest: Callable[[str], str]  # takes the value of `env`

    def get_run_path(self, settings: Settings) -> Path:
        table = unstructure_settings(settings)
        table["training"] |= {key: compute_data_digest(table["training"][key]) for key in ("demos", "start_from")}
        del table["plugin"]["name"]  # its hash identifies it
        identity = json.dumps([self.compute_code_digest(settings.env), table], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        task_name = re.sub(r"[^\w-]", "-", settings.env.rpartition(":")[2])[:60] or "game"
        return self.path / "runs" / f"{task_name}-{settings.preset}-seed{settings.seed}-{digest}"

    def read_training_settings(self, run_directory: Path) -> TrainingSettings | None:
        has_started = (run_directory / RUN_SETTINGS).exists()
        return RunArchive(run_directory).read_identity()[0].training if has_started else None

    def read_history(self, run_directory: Path) -> RunHistory:
        return RunArchive(run_directory).read_history()

    def load_evaluation(self, run_directory: Path, episode_count: int) -> Evaluation | None:
        """Treat a corrupt file as missing, so that the evaluation is repeated."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            content = (run_directory / _EVALUATION_FILE.format(episode_count)).read_bytes()
            return _EVALUATION_FORMAT.deserialize(json.loads(content))
        return None

    def save_evaluation(self, run_directory: Path, episode_count: int, evaluation: Evaluation) -> None:
        path = run_directory / _EVALUATION_FILE.format(episode_count)
        with lock_directory(run_directory), replace_atomically(path) as file:
            file.write(json.dumps(_EVALUATION_FORMAT.serialize(evaluation)).encode())

    def find_demonstrations(self, run_directory: Path, episode_count: int) -> Path | None:
        path = run_directory / _DEMONSTRATION_FILE.format(episode_count)
        return path if path.exists() else None

    @contextmanager
    def create_demonstrations(self, run_directory: Path, episode_count: int) -> Iterator[Path]:
        temporary_path = run_directory / ".recorded.csv"
        with lock_directory(run_directory):
            temporary_path.unlink(missing_ok=True)
            yield temporary_path
            temporary_path.replace(run_directory / _DEMONSTRATION_FILE.format(episode_count))
