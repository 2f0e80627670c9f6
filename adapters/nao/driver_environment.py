"""Creates the driver's virtual environment in the user's cache directory, on first use."""

import json
import os
import platform
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from domain.errors import InputError, RunError

QI_VERSION = "3.1.5"
# The Python versions that have a qi wheel, by (sys.platform, machine), in order of preference.
_PYTHON_VERSIONS = {("linux", "x86_64"): ("3.12", "3.11"), ("darwin", "arm64"): ("3.12",)}
_INTERPRETER = Path("bin", "python")


def get_cache_directory() -> Path:
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (configured if configured.is_absolute() else Path.home() / ".cache") / "naocup"


def ensure_environment(*, verify: bool = False) -> Path:
    """Return the path of the driver's interpreter. With `verify`, an environment that cannot import qi is replaced."""
    versions = _get_python_versions()
    directory = get_cache_directory() / f"driver-qi-{QI_VERSION}"
    interpreter = directory / _INTERPRETER  # a symbolic link, which dangles if the base interpreter is uninstalled
    if interpreter.exists() and not verify:
        return interpreter
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if _find_import_error(interpreter):
            _create_environment(directory, versions)
    return interpreter


def _get_python_versions() -> tuple[str, ...]:
    system, machine = sys.platform, platform.machine()
    if (system, machine) not in _PYTHON_VERSIONS:
        raise InputError(
            f"The NAO commands need the qi package, which has no build for {system} on {machine}. "
            "Run them on Linux x86_64 or macOS arm64. The simulator does not need qi."
        )
    return _PYTHON_VERSIONS[system, machine]


def _create_environment(directory: Path, versions: tuple[str, ...]) -> None:
    """Build in a staging directory and rename it, so that an interrupted build is never used."""
    for leftover in directory.parent.glob(f"{directory.name}.staging-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    staging = directory.with_name(f"{directory.name}.staging-{os.getpid()}")
    base_interpreter = _find_interpreter(versions, directory.parent)
    with suppress(OSError):
        print(f"Installing qi {QI_VERSION} for the NAO driver in {directory}.", file=sys.stderr)
    try:
        for arguments in (
            ["venv", "--no-project", "--python", base_interpreter, str(staging)],
            ["pip", "install", "--python", str(staging / _INTERPRETER), "--only-binary=:all:", f"qi=={QI_VERSION}"],
        ):
            if (result := _run_uv(arguments, directory.parent)).returncode:
                raise RunError(
                    f"Cannot install qi {QI_VERSION} for the NAO driver. The first NAO command needs access to PyPI, "
                    f"or to a mirror in UV_DEFAULT_INDEX. {_summarize_error(result)}"
                )
        if error := _find_import_error(staging / _INTERPRETER):
            raise RunError(f"{base_interpreter} cannot import qi {QI_VERSION}: {error}")
        shutil.rmtree(directory, ignore_errors=True)
        staging.rename(directory)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _find_interpreter(versions: tuple[str, ...], working_directory: Path) -> str:
    """Return an interpreter of one of `versions`. `uv python find` is avoided: a broken pyenv shim fails it."""
    result = _run_uv(["python", "list", "--only-installed", "--output-format=json"], working_directory)
    if result.returncode:
        raise RunError(f"Cannot search for a Python interpreter for the NAO driver. {_summarize_error(result)}")
    for version in versions:
        for candidate in json.loads(result.stdout):
            if candidate["implementation"] == "cpython" and candidate["version"].startswith(f"{version}."):
                return str(candidate["path"])
    raise InputError(
        f"The NAO commands need Python {' or '.join(versions)} for the qi package, and none was found on PATH. "
        f"Install one with your package manager, or run: {sys.executable} -m uv python install {versions[0]}"
    )


def _find_import_error(interpreter: Path) -> str | None:
    try:
        result = subprocess.run(
            [interpreter, "-I", "-c", "import os, qi; qi.Session; os._exit(0)"], capture_output=True, text=True
        )
    except OSError as error:
        return str(error)
    if result.returncode:
        return result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
    return None


def _run_uv(arguments: list[str], working_directory: Path) -> subprocess.CompletedProcess[str]:
    """Run uv in `working_directory`, where the uv and pyenv settings of the user's project do not apply."""
    from uv import find_uv_bin

    command = [find_uv_bin(), "--no-python-downloads", *arguments]
    return subprocess.run(command, cwd=working_directory, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def _summarize_error(result: subprocess.CompletedProcess[str]) -> str:
    return f"uv reports: {' '.join(result.stderr.split())[-400:]}"
