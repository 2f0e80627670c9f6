"""A virtual NAO in a subprocess, for tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from application.settings.layers import parse_assignment, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from entrypoints import wiring

NAOCUP = (sys.executable, "-m", "entrypoints.cli")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
AT_REST = {"motors_on": False, "crouched": True}


def measure_cpu_fraction() -> float:
    """Return the fraction of one core that a busy thread currently gets."""
    start_time, start_cpu_time = time.monotonic(), time.thread_time()
    while time.monotonic() - start_time < 0.3:
        pass
    return (time.thread_time() - start_cpu_time) / 0.3


def compute_max_speedup(limit: int) -> int:
    """Return the speed-up that the machine can sustain under its current load, from 2 to `limit`."""
    return max(2, round(limit * measure_cpu_fraction()))


class VirtualNaoClient:
    """The addresses and the event log of a virtual NAO."""

    def __init__(self, log_path: Path, addresses: dict[str, str]) -> None:
        self._log_path, self.addresses = log_path, addresses

    @property
    def flags(self) -> list[str]:
        return [f"--{role}={address}" for role, address in self.addresses.items()]

    def build_layers(self, *assignments: str) -> list[Table]:
        return [{"backend": "nao", "nao": dict(self.addresses)}, *map(parse_assignment, assignments)]

    def resolve_settings(self, *assignments: str) -> Settings:
        return resolve(*self.build_layers(*assignments))

    def read_events(self, *kinds: str) -> list[dict[str, Any]]:
        lines = self._log_path.read_text(encoding="utf-8").splitlines(keepends=True)
        events = [json.loads(line) for line in lines if line.endswith("\n")]
        return [event for event in events if event["event"] in kinds]

    def summarize_violations(self) -> str:
        violations, moves = self.read_events("violation", "contact"), self.read_events("command")
        return f"{len(violations)} violations and contacts in {len(moves)} moves."


class VirtualNaoProcess(VirtualNaoClient):
    def __init__(self, directory: Path, *arguments: str) -> None:
        super().__init__(directory / "virtual-nao.jsonl", {"learner": ":0", "observer": ":0"})
        self._arguments = arguments
        self.start()

    def start(self) -> None:
        """Start the server. After a kill, it reuses its previous ports."""
        ports = [f"--{role}-port={self._get_port(role)}" for role in self.addresses]
        command = [*NAOCUP, "virtual-nao", *ports, "--json", "--log", str(self._log_path), *self._arguments]
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=ENVIRONMENT
        )
        assert self.process.stdout is not None
        with self.process.stdout as announcement:
            self.addresses = json.loads(announcement.readline())

    def inject_fault(self, *faults: str) -> None:
        with wiring.open_virtual_remote(self._get_port("learner")) as remote:
            for fault in faults:
                remote.inject_fault(fault)

    def get_state(self) -> dict[str, Any]:
        with wiring.open_virtual_remote(self._get_port("learner")) as remote:
            return remote.get_state()

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait()

    def _get_port(self, role: str) -> int:
        return int(self.addresses[role].rpartition(":")[2])
