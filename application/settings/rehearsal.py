"""Settings of rehearsal."""

import attrs

from domain.setting import setting


@attrs.frozen
class RehearsalSettings:
    """In a rehearsal, `training.episodes` limits robot episodes; other `[training]` keys apply to simulation."""

    enabled: bool = setting(False, "Train in a simulator fitted to the backend, and only test on the backend.")
    calibrate: bool = setting(True, "Fit the simulator. If false, it uses the measured rig and no probes are played.")
    head_start: bool = setting(True, "Start from the shipped policy, which is pretrained on random rigs.")
    probes: int = setting(2, "Low-amplitude calibration episodes before the first fit.", within=(1, 10))
    worlds: int = setting(16, "PyBullet worlds that test a policy, sampled from the fit's uncertainty.", within=(1, 64))
    further_steps: int = setting(250_000, "Maximum simulated steps of each later round.", within=(1, 1_000_000_000))
    tries: int = setting(4, "Minimum robot episodes between rounds, unless the joints must cool.", within=(1, 1000))
    catches_in_a_row: int = setting(
        8, "Consecutive first-attempt catches by one policy on the robot that end the rehearsal.", within=(1, 1000)
    )
