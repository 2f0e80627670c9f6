"""Creation of the driver's environment. A stub replaces uv, which the other NAO tests run for real."""

import json
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.nao import driver_process
from adapters.nao.driver_environment import ensure_environment, get_cache_directory
from domain.errors import RunError


@pytest.fixture
def stub_directory(tmp_path, monkeypatch):
    """The stub logs to the file `calls`, and fails to install while the file `offline` exists."""
    real_interpreter, stub = ensure_environment(), tmp_path / "uv"
    listing = [
        {"implementation": implementation, "version": version, "path": f"/{implementation}-{version}"}
        for implementation, version in (("cpython", "3.14.0"), ("pypy", "3.12.0"), ("cpython", "3.12.1"))
    ]
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{real_interpreter}" "$@"\n')
    stub.write_text(f"""#!/bin/sh
shift
echo "$@" >> {tmp_path}/calls
case $1 in
    python) echo '{json.dumps(listing)}';;
    venv) mkdir -p "$5/bin" && install {tmp_path}/python "$5/bin";;
    pip) if [ -e {tmp_path}/offline ]; then echo "error: Failed to fetch" >&2; exit 2; fi;;
esac
""")
    stub.chmod(0o755)
    monkeypatch.setattr("uv.find_uv_bin", lambda: str(stub))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def count_installs(stub_directory):
    return (stub_directory / "calls").read_text().count("qi==3.1.5")


def test_concurrent_callers_create_the_environment_once(stub_directory):
    with ThreadPoolExecutor(3) as executor:
        (interpreter,) = set(executor.map(lambda _: ensure_environment(), range(3)))
    assert interpreter.is_relative_to(stub_directory / "cache" / "naocup")
    assert "--python /cpython-3.12.1" in (stub_directory / "calls").read_text()
    assert count_installs(stub_directory) == 1
    (stub_directory / "uv").unlink()
    assert ensure_environment() == interpreter


def test_failed_or_interrupted_creation_is_not_used(stub_directory):
    (stub_directory / "offline").touch()
    with pytest.raises(RunError, match=r"needs access to PyPI.*Failed to fetch"):
        ensure_environment()
    (stub_directory / "offline").unlink()
    (get_cache_directory() / "driver-qi-3.1.5.staging-1" / "bin").mkdir(parents=True)
    assert ensure_environment().exists()
    assert count_installs(stub_directory) == 2
    assert [path.name for path in get_cache_directory().iterdir() if path.is_dir()] == ["driver-qi-3.1.5"]


@pytest.mark.parametrize("replacement", ["/uninstalled/python", shutil.which("false")])
def test_damaged_environment_is_recreated(stub_directory, replacement):
    interpreter = ensure_environment()
    interpreter.unlink()
    interpreter.symlink_to(replacement)
    driver = driver_process.start_driver()
    driver.kill()
    assert count_installs(stub_directory) == 2


@pytest.mark.parametrize(
    ("machine", "expected"), [(platform.machine(), "uv python install 3.12"), ("riscv64", "has no build for")]
)
def test_missing_interpreter_or_wheel_is_reported_in_one_line(naocup, monkeypatch, tmp_path, machine, expected):
    for variable in ("PATH", "XDG_CACHE_HOME", "UV_PYTHON_INSTALL_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(driver_process, "_shared_driver", None)
    status, _, errors = naocup("rest", "--learner=127.0.0.1:1")
    assert status == 2
    (line,) = errors.splitlines()
    assert expected in line
