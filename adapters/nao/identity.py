"""Distinguishes a virtual NAO from a real one."""

from adapters.nao.clock import WallClock
from adapters.nao.link import Link
from adapters.nao.naoqi import VIRTUAL_SERVICE
from domain.errors import InputError


def detect_origin(*links: Link) -> str:
    virtual_flags = {VIRTUAL_SERVICE in link.services for link in links}
    if len(virtual_flags) > 1:
        raise InputError("One robot is real and the other virtual. Check --learner and --observer.")
    return "virtual" if virtual_flags.pop() else "real"


def create_clock(link: Link) -> WallClock:
    return WallClock(link.call(VIRTUAL_SERVICE, "speed") if VIRTUAL_SERVICE in link.services else 1.0)
