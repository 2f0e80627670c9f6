"""Stores the rig in the learner's ALMemory until its next restart, so that `rest` needs no settings file."""

import json
from contextlib import suppress

from adapters.nao.link import Link
from application.settings.structuring import structure_settings, unstructure_settings
from domain.errors import InputError
from domain.game.rig import Rig

RIG_KEY = "naocup/rig"


def serialize_rig(rig: Rig) -> str:
    return json.dumps(unstructure_settings(rig))


def store_rig(link: Link, rig: Rig) -> None:
    link.call_if_supported("ALMemory", "insertData", RIG_KEY, serialize_rig(rig))


def load_rig(link: Link, configured_rig: Rig) -> Rig:
    """Return the stored rig if `configured_rig` is the default, and otherwise `configured_rig`."""
    if configured_rig == Rig():
        with suppress(InputError, TypeError, ValueError):
            return structure_settings(configured_rig, json.loads(_read_rig(link) or ""))
    return configured_rig


def check_holds_no_cup(observer: Link) -> None:
    """Refuse an `observer` with a stored rig: ALMotion.rest would drive a mounted cup into the thigh."""
    if _read_rig(observer):
        raise InputError(
            f"The {observer.address} held the cup earlier. Swap --learner and --observer, "
            "or restart it if the robots have changed roles."
        )


def _read_rig(link: Link) -> str | None:
    """Return the stored JSON, or None. The key is listed first: getData has no distinct error for a missing key."""
    if RIG_KEY in (link.call_if_supported("ALMemory", "getDataList", RIG_KEY) or ()):
        return str(link.call("ALMemory", "getData", RIG_KEY))
    return None
