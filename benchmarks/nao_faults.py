"""Inject one fault into each of many training runs on the virtual NAO, and verify the outcomes.

Run: python -m benchmarks.nao_faults [TRIALS] [FIRST_SEED] [SPEED]
"""

import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.fault_trials import KINDS, ThreadScheduler, run_fault_trial
from tests.support.virtual_nao_server import VirtualNaoProcess


def main(trial_count: int = 96, first_seed: int = 0, speed: int = 4) -> int:
    trials = []
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(VirtualNaoProcess(Path(directory), f"--speed={speed}")) as server,
    ):
        for seed in range(first_seed, first_seed + trial_count):
            cycle, kind_index = divmod(seed, len(KINDS))
            run_directory, in_play = Path(directory, f"run-{seed}"), cycle % 2 == 0
            trials.append(
                run_fault_trial(server, run_directory, KINDS[kind_index], seed, speed, in_play, ThreadScheduler())
            )
            print(seed, trials[-1], flush=True)
        violations, move_count = server.read_events("violation", "contact"), len(server.read_events("command"))
    for kind in KINDS:
        ended_trials = [trial for trial in trials if trial.kind == kind and trial.ended_by != "nothing"]
        max_seconds = max((trial.seconds_to_end for trial in ended_trials), default=0)
        error_counts = Counter(trial.ended_by for trial in trials if trial.kind == kind)
        print(f"{kind}: {dict(error_counts)}, slowest end {max_seconds} s")
    failure_count = sum(bool(trial.problems) for trial in trials)
    print(
        f"{failure_count} of {trial_count} trials failed. {sum(trial.cut_count for trial in trials)} episodes were cut."
    )
    print(f"{len(violations)} violations and contacts in {move_count} moves.", *violations, sep="\n")
    return int(bool(failure_count or violations))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
