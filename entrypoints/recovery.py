"""The rest command of the driver's watchdog. Usage: python -m entrypoints.recovery SETTINGS_JSON ROLE..."""

import json
import sys

import attrs

from application.robot_operation.rest import rest_robots
from application.settings.schema import Settings
from application.settings.structuring import structure_settings
from application.stop import Stop
from domain.errors import NaocupError
from entrypoints import wiring


def run_recovery(settings_json: str, *roles: str) -> int:
    settings = structure_settings(Settings(), json.loads(settings_json))
    nao = attrs.evolve(
        settings.nao,
        learner=settings.nao.learner if "learner" in roles else "",
        observer=settings.nao.observer if "observer" in roles else "",
    )
    try:
        with wiring.open_rest_session(attrs.evolve(settings, nao=nao), Stop(), is_recovery=True) as session:
            rest_robots(session, is_recovery=True)
    except NaocupError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    print("Watchdog: the robots are at rest.", file=sys.stderr)
    return 0


if __name__ == "__main__":
    with wiring.tolerate_closed_streams():
        sys.exit(run_recovery(*sys.argv[1:]))
