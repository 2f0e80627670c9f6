"""The Python API of `doctor` and `rest`."""

from functools import partial

from application.robot_operation import doctor, rest
from application.robot_operation.doctor import Diagnosis
from application.settings.schema import Settings
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.jobs.setup import try_in_simulation


def diagnose_robots(settings: Settings, *, move: bool = False, session: Session | None = None) -> Diagnosis:
    session = session or Session()
    facts = wiring.gather_robot_facts(settings)
    connect_robots = partial(wiring.connect_robots, settings, session.stop, session.channel, may_move=move)
    return doctor.diagnose_robots(facts, connect_robots, settings.rules, settings.nao, session.stop, move=move)


def check_simulator(settings: Settings, session: Session | None = None) -> Diagnosis:
    check_catchable = partial(try_in_simulation, settings, session or Session())
    return doctor.diagnose_simulator(settings.sim, settings.game, check_catchable)


def rest_robots(settings: Settings, session: Session | None = None) -> list[str]:
    """Rest the robots that `settings.nao` names, and return their roles."""
    session = session or Session()
    with wiring.open_rest_session(settings, session.stop, session.channel) as robots:
        return rest.rest_robots(robots)
