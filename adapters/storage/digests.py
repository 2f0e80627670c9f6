"""SHA-256 digests of the code and the data that determine a run's result."""

import functools
import hashlib
import importlib.util
import os
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from adapters.storage.files import translate_read_errors

SOURCE_ROOT = Path(__file__).parents[2]
PACKAGES = ("domain", "application", "adapters", "entrypoints")
_PRESENTATION_PACKAGES = ("adapters/report", "entrypoints/web_ui")  # they cannot affect a run
_LIBRARIES = ("gymnasium", "numba", "numpy", "pybullet", "scipy", "torch")
_DATA_PATTERNS = ("*.pt", "*.hdf5", "*.arrow", "*.parquet", "metadata.json", "experience.csv", "settings.toml")


@functools.cache  # a process keeps executing the code that it has imported
def compute_source_digest(task_packages: tuple[str, ...] = (), root: Path = SOURCE_ROOT) -> str:
    """Hash naocup's source and bundled data, the versions of `_LIBRARIES`, and the source of `task_packages`."""
    parts = [hash_source(root)]
    # Without a build tag such as +cpu.
    parts += (f"{library} {version.partition('+')[0]}" for library, version in get_library_versions().items())
    parts += (_hash_package(package) for package in task_packages if package not in (*PACKAGES, *_LIBRARIES))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def hash_source(root: Path) -> str:
    """Hash naocup's source and bundled data under `root`, except `_PRESENTATION_PACKAGES`."""
    files = [file for package in PACKAGES for file in (root / package).rglob("*.py")]
    files += (root / "entrypoints" / "data").glob("[!.]*")
    excluded = [root / package for package in _PRESENTATION_PACKAGES]
    return _hash_files(root, (file for file in files if not any(map(file.is_relative_to, excluded))))


def get_library_versions() -> dict[str, str]:
    """Return the version of each installed library that can affect a run."""
    versions = {}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def compute_data_digest(name: str) -> str:
    """Hash the contents of a file, a run directory, or a Minari dataset given by path or id. "" hashes to ""."""
    if not name:
        return ""
    minari_root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    path = Path(name) if Path(name).exists() else minari_root / name
    if path.is_dir():
        return _hash_files(path, (file for pattern in _DATA_PATTERNS for file in path.rglob(pattern)))
    return _hash_file(Path(name))


def _hash_package(name: str) -> str:
    spec = importlib.util.find_spec(name)
    if spec and spec.submodule_search_locations:
        return " ".join(_hash_files(Path(root), Path(root).rglob("*.py")) for root in spec.submodule_search_locations)
    return _hash_file(Path(spec.origin)) if spec and spec.origin and spec.has_location else name


def _hash_files(root: Path, files: Iterable[Path]) -> str:
    """Hash the contents and the paths relative to `root`, so that the digest is independent of the location."""
    lines = sorted(f"{file.relative_to(root).as_posix()} {_hash_file(file)}" for file in files if file.is_file())
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _hash_file(path: Path) -> str:
    with translate_read_errors(path), path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
