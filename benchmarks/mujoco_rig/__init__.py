"""The rig in MuJoCo: a plugin backend whose physics differs from that of the fitted simulator.

naocup train --backend benchmarks.mujoco_rig:open_hardware
NAOCUP_MUJOCO_RIG_SEED=3 naocup train --backend benchmarks.mujoco_rig:open_hardware --config MEASURED.toml
"""

from benchmarks.mujoco_rig.world import RIG_SEED_VARIABLE, MujocoWorld, open_hardware, resolve_true_rig

__all__ = ["RIG_SEED_VARIABLE", "MujocoWorld", "open_hardware", "resolve_true_rig"]
