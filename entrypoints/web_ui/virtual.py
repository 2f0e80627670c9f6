"""The virtual NAO server that the web UI manages."""

import asyncio
import functools
from collections.abc import Mapping

import attrs

from application.monitoring.messages import JobEvent, ServerStartedEvent
from application.monitoring.target import ExecutionTarget
from application.robot_operation.posture import RobotPosture
from domain.errors import RunError
from entrypoints.web_ui.actions import preparation
from entrypoints.web_ui.worker import Worker
from entrypoints.wiring.web_ui import read_postures


class VirtualRobots:
    """Keeps one server running between jobs, which preserves the joint temperatures."""

    def __init__(self) -> None:
        self.addresses: Mapping[str, str] = {}
        self._worker: Worker | None = None
        self._world_key: object = None

    async def connect_target(self, target: ExecutionTarget) -> ExecutionTarget:
        """Return `target` with the server's addresses. Restart the server if the rig has changed."""
        settings = target.resolve_settings()
        if (world_key := (settings.sim, settings.game.arm)) != self._world_key or not (
            self._worker and self._worker.alive
        ):
            self.shut_down()
            await self._start_server(target)
            self._world_key = world_key
        return self._add_addresses(target)

    def read_postures(self, target: ExecutionTarget) -> list[RobotPosture]:
        """Read the virtual robots that `target` uses. They are unreachable while no server runs."""
        if not (self._worker and self._worker.alive and self.addresses):
            return [RobotPosture("learner", is_reachable=False)]
        return read_postures(self._add_addresses(target).addresses)

    def shut_down(self) -> None:
        if self._worker:
            self._worker.shut_down()
        self._worker, self._world_key, self.addresses = None, None, {}

    def _add_addresses(self, target: ExecutionTarget) -> ExecutionTarget:
        return attrs.evolve(target, learner=self.addresses["learner"], observer=self.addresses["observer"])

    async def _start_server(self, target: ExecutionTarget) -> None:
        started = asyncio.get_running_loop().create_future()

        def handle_event(event: JobEvent) -> None:
            if isinstance(event, ServerStartedEvent):
                self.addresses = event.addresses
                started.set_result(None)

        self._worker = Worker(handle_event)
        outcome_future = self._worker.run_job(functools.partial(preparation.serve_virtual_nao, target))
        await asyncio.wait([started, outcome_future], return_when=asyncio.FIRST_COMPLETED)
        if outcome_future.done():
            raise RunError(f"The virtual NAO did not start. {outcome_future.result().headline}")
