"""Input files of `calibrate`, and the settings files that `calibrate`, `setup` and `tune` write."""

import re
from collections.abc import Iterable
from pathlib import Path

import tomli_w

from adapters.storage.episode_store import EpisodeStore
from adapters.storage.episode_table import require_recordings
from adapters.storage.files import make_directory, replace_atomically
from adapters.storage.settings_file import RUN_SETTINGS, read_table
from application.settings.presets import Table
from domain.errors import InputError
from domain.game.recording import Recording

_RUN_TABLE = re.compile(rb"^\s*\[run\]", re.MULTILINE)
_RUN_FILES = ("learning_curve.png", "report.html")  # those that a figure's name can collide with
_GENERATED_COMMENT = re.compile(rb"^#.*`naocup (setup|camera setup|calibrate|tune)`", re.MULTILINE)


def check_outputs(out: Path, inputs: Iterable[Path], *, overwrite: bool, beside: str = ".png") -> None:
    """Raise InputError if `out`, or the figure with the suffix `beside`, may not be written."""
    if out.suffix.lower() != ".toml":
        raise InputError(f"--out names a settings file, which ends in .toml, not {out}.")
    if blocker := next((directory for directory in out.parents if directory.exists() and not directory.is_dir()), None):
        raise InputError(f"Cannot write {out}, because {blocker} is not a directory.")
    inputs = [path for path in inputs if path.exists()]
    for path in (out, out.with_suffix(beside)):
        if not path.exists():
            continue
        if path.is_dir():
            raise InputError(f"{path} is a directory. Choose another name for --out.")
        if any(map(path.samefile, inputs)):
            raise InputError(f"{path} is an input of this command. Choose another name for --out.")
        if _belongs_to_run(path):
            raise InputError(f"{path} belongs to the run {path.parent}. Choose another name for --out.")
        # `overwrite` names `out` alone. It extends to the figure only if the two were written together.
        if path != out and not (out.exists() and _GENERATED_COMMENT.search(out.read_bytes())):
            raise InputError(f"{path} exists, and naocup did not write it with {out}. Choose another name for --out.")
        if not overwrite:
            raise InputError(f"{path} exists. Choose another name for --out, or add --overwrite.")


def write_config(
    out: Path, table: Table, comment: str, figure: bytes, beside: str = ".png", *, overwrite: bool = True
) -> Path:
    """Write `table` to `out` and `figure` to the same name with the suffix `beside`. Return the figure's path."""
    make_directory(out.parent)
    # `out` is written first, because its comment marks the figure as generated.
    with replace_atomically(out, overwrite=overwrite) as file:
        file.write(("".join(f"# {line}\n" for line in comment.splitlines()) + "\n" + tomli_w.dumps(table)).encode())
    with replace_atomically(figure_path := out.with_suffix(beside), overwrite=overwrite) as file:
        file.write(figure)
    return figure_path


def read_run(run: Path, newest: int) -> tuple[Table, list[Recording], list[Recording]]:
    """Return a run's settings and its last `newest` demonstrations and episodes. The run may be training."""
    if not (run / RUN_SETTINGS).is_file():
        raise InputError(f"{run} is not a run: it has no {RUN_SETTINGS}. Name a run directory or an episode file.")
    demonstrations, episodes = (
        require_recordings(path, EpisodeStore(path).read_newest(newest))
        for path in (run / "demonstrations.csv", run / "experience.csv")
    )
    return read_table(run / RUN_SETTINGS), demonstrations, episodes


def _belongs_to_run(path: Path) -> bool:
    settings_path = path.with_name(RUN_SETTINGS)
    if not settings_path.is_file() or not (path.samefile(settings_path) or path.name in _RUN_FILES):
        return False
    return bool(_RUN_TABLE.search(settings_path.read_bytes())) or path.with_name("checkpoint.pt").exists()
