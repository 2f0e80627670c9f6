"""Read-only queries of the robots' versions, services and link latency."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from adapters.nao import autonomy
from adapters.nao.address import parse_required_addresses
from adapters.nao.cup_memory import check_holds_no_cup
from adapters.nao.identity import detect_origin
from adapters.nao.link import Link
from adapters.nao.naoqi import FRAME_ROBOT
from adapters.nao.posture_reading import read_posture
from application.robot_operation.checks import RobotFacts
from application.settings.nao import NaoSettings
from domain.arrays import Floats

_REQUIRED_SERVICES = ("ALMotion", "ALMemory", "ALBattery")
_ROLE_SERVICES = {"learner": ("ALTextToSpeech",), "observer": ("ALTracker", "ALVideoDevice")}
_PING_COUNT, _MAX_PING_DURATION = 200, 3.0  # calls, s


def find_origin(settings: NaoSettings, observed: bool = True) -> str:
    with _open_links(settings, observed) as links:
        return detect_origin(*links)


def gather_facts(settings: NaoSettings, observed: bool = True) -> list[RobotFacts]:
    with _open_links(settings, observed) as links:
        detect_origin(*links)
        return [_read_facts(link) for link in links]


def measure_round_trips(link: Link, count: int) -> list[float]:
    """Return the durations of `count` small calls in s, or of fewer after `_MAX_PING_DURATION`."""
    durations: list[float] = []
    while len(durations) < count and sum(durations) < _MAX_PING_DURATION:
        start_time = time.perf_counter()
        link.call("ALMotion", "getAngles", ["HeadYaw"], True)
        durations.append(time.perf_counter() - start_time)
    return durations


def read_camera_pose(link: Link) -> Floats:
    """Return the top camera's pose (6,) in FRAME_ROBOT: position in m, then rotation about x, y and z in rad."""
    return np.array(link.call("ALMotion", "getPosition", "CameraTop", FRAME_ROBOT, True))


def _read_facts(link: Link) -> RobotFacts:
    role = link.address.role
    missing_services = tuple(name for name in (*_REQUIRED_SERVICES, *_ROLE_SERVICES[role]) if name not in link.services)
    round_trips = () if missing_services else tuple(measure_round_trips(link, _PING_COUNT))
    return RobotFacts(
        role,
        link.call_if_supported("ALSystem", "systemVersion"),
        missing_services,
        autonomy.is_life_enabled(link),
        round_trips,
        None if missing_services else read_posture(link),
    )


@contextmanager
def _open_links(settings: NaoSettings, observed: bool) -> Iterator[list[Link]]:
    """Yield the learner's link, then the observer's, which is optional unless the ball is `observed`."""
    with ExitStack() as stack:
        addresses = parse_required_addresses(settings, observed)
        links = [stack.enter_context(closing(Link(address, settings.deadline))) for address in addresses]
        for observer in links[1:]:
            check_holds_no_cup(observer)
        yield links
