"""Parsing of robot addresses."""

from urllib.parse import urlsplit

import attrs

from adapters.nao.naoqi import PORT
from application.settings.nao import NaoSettings
from domain.errors import InputError


@attrs.frozen
class Address:
    role: str  # "learner" or "observer"
    host: str
    port: int

    @classmethod
    def parse(cls, role: str, text: str) -> Address:
        if not text:
            raise InputError(f"Name the {role} with --{role} HOST[:PORT]. Press its chest button to hear its address.")
        format_error = InputError(f"--{role} takes HOST or HOST:PORT, such as nao.local:{PORT}, not {text!r:.60}.")
        try:
            parts = urlsplit("//" + text.strip().removeprefix("tcp://"))
            host, port = parts.hostname, parts.port
        except ValueError as error:
            raise format_error from error
        if not host or port == 0 or any((parts.path, parts.query, parts.fragment, parts.username, " " in host)):
            raise format_error
        return cls(role, host, port or PORT)

    @property
    def text(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.role} at {self.text}"


def parse_both_addresses(settings: NaoSettings) -> tuple[Address, Address]:
    learner, observer = Address.parse("learner", settings.learner), Address.parse("observer", settings.observer)
    if learner.text == observer.text:
        raise InputError(f"--learner and --observer both name {learner.text}. The game needs two robots.")
    return learner, observer


def parse_required_addresses(settings: NaoSettings, observed: bool) -> tuple[Address, ...]:
    """Return the learner's address, then the observer's, if any. An `observed` ball needs an observer or a camera."""
    learner = Address.parse("learner", settings.learner)
    if settings.observer and settings.camera.source:  # [rig] holds the pose of only one of them
        raise InputError('Both an observer and a camera are set. Remove one, with --observer "" or --camera "".')
    if observed and not (settings.observer or settings.camera.source):
        raise InputError("Name the robot that watches the ball with --observer HOST[:PORT], or a webcam with --camera.")
    return parse_both_addresses(settings) if settings.observer else (learner,)
