"""Measures the simulated teacher's success rate and cost over 40 attempts per rig, engine and swing.

python -m benchmarks.teacher
"""

import statistics
import time
from contextlib import closing

import numpy as np

from adapters.sim.teacher import SWINGS, SimTeacher
from adapters.sim.world import SimWorld
from application.calibration.random_rigs import sample_random_rig
from application.game.supervisor import RobotSupervisor
from application.record import record_attempt
from application.settings.layers import resolve
from application.settings.presets import Table
from application.stop import Stop
from benchmarks.mujoco_rig import MujocoWorld
from domain.game.joints import ROLL
from domain.game.scaling import ActionScaling
from entrypoints import wiring

ATTEMPT_COUNT = 40
ENGINES = {"PyBullet": SimWorld, "MuJoCo": MujocoWorld}
NAMED_RIGS = ("realistic", "standard", "hard")
RANDOM_RIG_SEEDS = (200, 201, 202)


def measure_teacher(layer: Table, engine: str, swing: str, attempt_count: int = ATTEMPT_COUNT) -> list[str]:
    """Return the table cells: catches, their median duration and shoulder roll span, and CPU time per attempt."""
    settings = resolve(layer)
    scaling = ActionScaling(settings.game)
    with closing(ENGINES[engine](settings.sim, scaling.start_pose, 0)) as world:
        teacher = SimTeacher(world, settings.sim, scaling, 0, swing)
        supervisor, start_time = RobotSupervisor(world.hardware, settings.rules, Stop()), time.process_time()
        attempts = [record_attempt(world.hardware, teacher, supervisor) for _ in range(attempt_count)]
    cpu_time = (time.process_time() - start_time) / attempt_count
    catches = [attempt.joints for attempt in attempts if attempt.success]
    duration = statistics.median([joints.times[-1] for joints in catches] or [np.nan])
    roll_span = np.degrees(statistics.median([np.ptp(joints.values[:, ROLL]) for joints in catches] or [np.nan]))
    return [f"{len(catches)} of {attempt_count}", f"{duration:.1f} s", f"{roll_span:.0f}°", f"{cpu_time * 1000:.0f} ms"]


def main() -> None:
    rigs = {name: {"rig_name": name} for name in NAMED_RIGS}
    rigs |= {f"random {seed}": sample_random_rig(seed) for seed in RANDOM_RIG_SEEDS}
    print("| Rig | Engine | Swing | Catches | Median length | Median roll span | CPU time per attempt |")
    print("|---|---|---|---|---|---|---|")
    with wiring.configure_logging():
        measure_teacher({}, "PyBullet", "sideways", 1)  # loads the compiled kernels
        for name, layer in rigs.items():
            for engine, swing in (*(("PyBullet", swing) for swing in SWINGS), ("MuJoCo", "sideways")):
                print("|", " | ".join([name, engine, swing, *measure_teacher(layer, engine, swing)]), "|", flush=True)


if __name__ == "__main__":
    main()
