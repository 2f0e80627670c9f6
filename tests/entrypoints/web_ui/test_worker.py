import asyncio
import multiprocessing

from entrypoints.web_ui.worker import Worker
from tests.support.web_ui_launcher import wait_for_stop


def test_job_stops_when_pipe_closes_and_worker_death_is_reported():
    def start_worker(on_event):
        other_processes = set(multiprocessing.active_children())
        worker = Worker(on_event)
        (process,) = set(multiprocessing.active_children()) - other_processes
        return worker, process, worker.run_job(wait_for_stop)

    async def run_scenario():
        job_started = asyncio.Event()
        worker, process, _ = start_worker(lambda _: job_started.set())
        await asyncio.wait_for(job_started.wait(), 240)
        worker.shut_down()
        process.join(240)
        assert process.exitcode == 0

        worker, process, outcome = start_worker(lambda _: None)
        process.kill()
        assert ((await outcome).is_cleanup_skipped, worker.alive) == (True, False)
        assert (await worker.run_job(wait_for_stop)).is_cleanup_skipped

    asyncio.run(run_scenario())
