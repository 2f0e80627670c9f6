"""The actions behind the UI's buttons. Each calls a job and formats its result.

They run in the worker process. Jobs are imported lazily to keep torch out of the server process.
"""

from application.monitoring.job_channel import JobChannel
from entrypoints.jobs.session import Session


def create_session(channel: JobChannel) -> Session:
    return Session(channel, channel.stop, channel)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
