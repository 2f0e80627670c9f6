"""The jobs of the web UI: which may start, which outcome is still valid, and which raises an alarm."""

import time
from collections import deque
from pathlib import Path

import attrs

from application.monitoring.alarms import AlarmRegistry
from application.monitoring.job import Job, JobOutcome, JobRequest
from application.monitoring.messages import JobEvent, SpeechEvent
from application.monitoring.target import ExecutionTarget
from domain.errors import InputError

_MAX_STORED_JOBS = 200


class JobBoard:
    """One job runs at a time."""

    def __init__(self, alarm_registry: AlarmRegistry) -> None:
        self.alarm_registry = alarm_registry
        self.job: Job | None = None  # the running one, or else the last
        self.faulted_job: Job | None = None  # until it is dismissed, or the next job starts
        self._jobs: deque[Job] = deque(maxlen=_MAX_STORED_JOBS)  # newest first

    @property
    def running_job(self) -> Job | None:
        return self.job if self.job and self.job.running else None

    def start_job(self, request: JobRequest, form_origin: str) -> Job:
        """Raise `InputError` if `request` may not start now."""
        target = request.target
        if self.running_job:
            raise InputError(f"{self.running_job.request.title} is still running. Wait for it, or press Stop.")
        if request.commands_robots:
            if target.origin == "real" and not target.addresses:
                raise InputError("Enter the robots' addresses in the Place step.")
            alarm_origins = {alarm.target.origin for alarm in self.alarm_registry.list_unresolved()}
            if request.robot_access == "play" and target.origin in alarm_origins:
                raise InputError("The robots are not known to be at rest. Resolve the alarm above first.")
            self.alarm_registry.begin_guard(target)
        if request.training_run:  # its policy changes
            self._remove_jobs([job for job in self._jobs if job.request.scored_run == request.training_run])
        self.job, self.faulted_job = Job(request, form_origin), None
        self._jobs.appendleft(self.job)
        return self.job

    def handle_event(self, event: JobEvent) -> None:
        if job := self.running_job:
            job.handle_event(event, time.monotonic())
            if isinstance(event, SpeechEvent) and event.alarm:
                self._raise_alarm(job, event.text)

    def finish_job(self, job: Job, outcome: JobOutcome) -> None:
        if job.request.commands_robots:
            if outcome.is_cleanup_skipped:
                self._raise_alarm(job, outcome.headline)
            self.alarm_registry.end_guard()
        job.record_outcome(outcome)
        self.faulted_job = job if job.has_fault else None

    def find_result(self, step: str, target: ExecutionTarget, selected_run: Path | None) -> Job | None:
        """Return the last job of `step` for this origin and run, if it has finished and its outcome is still valid."""
        for job in self._jobs:
            request = job.request
            if (request.step, job.form_origin) == (step, target.origin) and request.scored_run in (None, selected_run):
                return None if job.running or (request.is_target_specific and request.target != target) else job
        return None

    def build_resume_request(self, target: ExecutionTarget) -> JobRequest | None:
        """Return the request that resumes the last job, if any. Robots are those of `target`, as the forms show."""
        if not ((job := self.job) and job.request.resumable and job.outcome and job.outcome.status != "done"):
            return None
        if not job.request.target.has_robots:
            return job.request
        return attrs.evolve(job.request, target=target) if target.origin == job.request.target.origin else None

    def _raise_alarm(self, job: Job, reason: str) -> None:
        self.alarm_registry.raise_alarm(job.request.target, reason)
        # Earlier checks and rests say nothing about the robots now.
        earlier_jobs = [other for other in self._jobs if other is not job]
        self._remove_jobs(
            [
                other
                for other in earlier_jobs
                if other.request.is_target_specific or other.request.robot_access == "recovery"
            ]
        )

    def _remove_jobs(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._jobs.remove(job)
