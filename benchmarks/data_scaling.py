"""The `data` part of `benchmarks.scaling`: datasets, TensorBoard events and `runs`."""

import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import h5py
import numpy as np

from application.settings.layers import resolve
from domain.reports import EpisodeRow
from entrypoints import wiring

_EPISODE_LENGTH = 200  # steps of Pendulum-v1
_STORED_RUN = Path(__file__).parents[1] / "tests/adapters/storage/format_1/run"
_DEMOS = "demos --env=Pendulum-v1"
# The label, the unit of the size 100, and the command.
_COMMANDS = [
    ("Reading D4RL", "episodes of 200 steps", _DEMOS + " d4rl-{size}.hdf5"),
    ("Reading robomimic", "episodes of 200 steps", _DEMOS + " robomimic-{size}.hdf5"),
    ("Writing LeRobot", "episodes of 200 steps", _DEMOS + " d4rl-{size}.hdf5 --out={size}.lerobot"),
    ("Reading LeRobot", "episodes of 200 steps", _DEMOS + " {size}.lerobot"),
    ("`runs`", "runs with different settings", "runs distinct-{size}"),
    ("`runs`", "runs, 10 seeds of each variant", "runs seeds-{size}"),
]


def measure_data(
    scale_factors: Sequence[int], time_command: Callable[[str], str], print_row: Callable[..., None]
) -> None:
    sizes = [100 * scale_factor for scale_factor in scale_factors]
    for size in sizes:
        _write_hdf5_files(size)
        _write_runs(Path(f"distinct-{size}"), size, seed_count=1)
        _write_runs(Path(f"seeds-{size}"), size, seed_count=10)
    for label, unit, command in _COMMANDS:
        print_row(label, f"100 {unit}", *(time_command(command.format(size=size)) for size in sizes))
    _time_events(1)  # excludes the imports from the timings
    durations = zip(*(_time_events(10_000 * scale_factor) for scale_factor in scale_factors), strict=True)
    labels = "Appending rows, with their TensorBoard events", "Deriving those events again on `resume`"
    for label, row in zip(labels, durations, strict=True):
        print_row(label, "10,000 episodes", *(f"{seconds:.2f} s" for seconds in row))


def _write_runs(directory: Path, run_count: int, seed_count: int) -> None:
    text = (_STORED_RUN / "settings.toml").read_text(encoding="utf-8")
    for index in range(run_count):
        run = shutil.copytree(_STORED_RUN, directory / str(index), ignore=shutil.ignore_patterns("*.pt", "*.csv"))
        variant = text.replace("capacity = 1000", f"capacity = {1000 + index // seed_count}")
        (run / "settings.toml").write_text(variant.replace("seed = 0", f"seed = {index}"), encoding="utf-8")


def _write_hdf5_files(episode_count: int) -> None:
    rng, shape = np.random.default_rng(0), (episode_count, _EPISODE_LENGTH)
    observations = rng.uniform(-1, 1, (episode_count, _EPISODE_LENGTH + 1, 3))
    actions, rewards = rng.uniform(-2, 2, (*shape, 1)), rng.uniform(-9, 0, shape)
    is_last = np.broadcast_to(np.arange(_EPISODE_LENGTH) == _EPISODE_LENGTH - 1, shape)
    with h5py.File(f"d4rl-{episode_count}.hdf5", "w") as file:
        arrays = {"observations": observations[:, :-1], "actions": actions, "rewards": rewards, "timeouts": is_last}
        for name, values in (arrays | {"terminals": np.zeros(shape, bool)}).items():
            file.create_dataset(name, data=np.concatenate(values), compression="gzip")
    with h5py.File(f"robomimic-{episode_count}.hdf5", "w") as file:
        arrays = {"obs/flat": observations[:, :-1], "next_obs/flat": observations[:, 1:], "dones": is_last}
        for name, values in (arrays | {"actions": actions, "rewards": rewards}).items():
            for index in range(episode_count):
                file[f"data/demo_{index}/{name}"] = values[index]


def _time_events(row_count: int) -> tuple[float, float]:
    """Return the seconds to append `row_count` rows to a run, and to reopen it."""
    path, settings = Path(f"events-{row_count}"), resolve()
    start_time = time.perf_counter()
    with wiring.create_run(path, settings) as run:
        run.save_settings(settings, "0", "simulated")
        run.truncate_tables(0, 0)
        for episode in range(1, row_count + 1):
            run.append_episode(EpisodeRow(episode, "train", 10, -1.0, False, 10 * episode, 4 * episode, episode / 1e3))
    resume_time = time.perf_counter()
    with wiring.open_run(path) as run:
        run.truncate_tables(row_count, 0)
    return resume_time - start_time, time.perf_counter() - resume_time
