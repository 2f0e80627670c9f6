"""Rehearses on random realistic rigs, of which the product knows only a ruler's measurements, and scores the policy.

python -m benchmarks.rehearsal pybullet --seeds 0 1 2
python -m benchmarks.rehearsal mujoco --seeds 0 1 2
python -m benchmarks.rehearsal unmodelled --seeds 0 1 2 [--demonstrations 1] [--set rehearsal.calibrate=false]
"""

import argparse
import importlib
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

import attrs

from adapters.sim.teacher import SimTeacher
from adapters.sim.world import SimWorld
from adapters.storage.episode_files import write_episodes
from application.calibration.random_rigs import sample_random_rig
from application.evaluation import PROTOCOL_EPISODES, evaluate_policy
from application.game.simulated import SimulatedGame
from application.record import record_demonstrations
from application.settings.layers import parse_assignment, resolve
from benchmarks.catch_rate import format_rate
from benchmarks.mujoco_rig.world import RIG_SEED_VARIABLE
from domain.game.scaling import ActionScaling
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train

# The module of each plugin backend, and its world class.
PLUGINS = {
    "mujoco": ("benchmarks.mujoco_rig", "MujocoWorld"),
    "unmodelled": ("benchmarks.mujoco_rig.unmodelled", "UnmodelledWorld"),
}
COLUMNS = (
    "Rig",
    "String, m",
    "Catches (95 % interval)",
    "First attempt",
    "Predicted",
    "Proven",
    "Robot episodes",
    "Wall time",
    "CPU time",
)


def measure_rehearsal(
    physics: str, seed: int, directory: Path, demonstration_count: int, assignments: list[str]
) -> None:
    run, demos, session = directory / f"{physics}-{seed}", directory / f"{physics}-{seed}.csv", Session()
    rig_layer, create_world = sample_random_rig(seed), SimWorld
    true_rig = resolve(rig_layer).sim
    if physics in PLUGINS:
        module, class_name = PLUGINS[physics]
        create_world, os.environ[RIG_SEED_VARIABLE] = getattr(importlib.import_module(module), class_name), str(seed)
        rig_layer = {"rig": rig_layer["rig"], "game": rig_layer["game"], "backend": f"{module}:open_hardware"}
    layer = {"preset": "rehearse", "seed": seed, "training": {"demos": str(demos), "film": False}}
    settings = resolve(layer, rig_layer, *map(parse_assignment, assignments))
    scaling = ActionScaling(settings.game)

    with closing(create_world(true_rig, scaling.start_pose, seed)) as world:
        teacher = SimTeacher(world, true_rig, scaling, seed)
        recordings = record_demonstrations(
            world.hardware, teacher, settings.rules, demonstration_count, session.progress, session.stop
        )
        write_episodes(demos, list(recordings))
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    result = train(settings, run, session).result
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time

    policy, learned = wiring.load_policy(run)
    with closing(create_world(true_rig, scaling.start_pose, seed)) as world:
        game = SimulatedGame(world, attrs.evolve(settings, model=learned.model).rules, session.stop)
        score = evaluate_policy(game, policy, PROTOCOL_EPISODES, 0, session.progress)
    cells = (
        *(f"{physics} {seed}", f"{true_rig.string_length:.3f}", format_rate(score)),
        f"{100 * score.first_attempt_rate:.1f} %",
        "cannot" if result.predicted_rate is None else f"{100 * result.predicted_rate:.1f} %",
        *("yes" if result.proven else "no", str(result.episodes), f"{seconds:.0f} s", f"{cpu_seconds:.0f} s"),
    )
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("physics", choices=["pybullet", *PLUGINS])
    parser.add_argument("--seeds", nargs="+", type=int, required=True)
    parser.add_argument("--demonstrations", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    arguments = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    with tempfile.TemporaryDirectory() as scratch, wiring.configure_logging():
        for seed in arguments.seeds:
            directory = arguments.out or Path(scratch)
            measure_rehearsal(arguments.physics, seed, directory, arguments.demonstrations, arguments.set)


if __name__ == "__main__":
    main()
