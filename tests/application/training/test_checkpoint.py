"""The checkpoint serializers keep the keys of format 1."""

from pathlib import Path

import numpy as np

from application.rehearsal.state import deserialize_rehearsal_state, serialize_rehearsal_state
from application.settings.structuring import unstructure_settings
from application.training.agent import AgentInputs
from application.training.checkpoint import deserialize_training_state, serialize_training_state
from application.training.initialization import create_actor_critic
from domain.game.rig import Model
from entrypoints import wiring

STORED_RUN = Path(__file__).parents[2] / "adapters/storage/format_1/run"
ADDED_PROGRESS = {"restarted_at": 0, "restart_count": 0, "practice_episodes": 0, "best_first_attempt_rate": None}


def test_format_1_training_state_round_trips():
    archive = wiring.open_archive(STORED_RUN)
    expected, inputs = archive.read_checkpoint(), AgentInputs(archive.read_identity()[0])
    actual = serialize_training_state(deserialize_training_state(expected, create_actor_critic, inputs))
    last_test = expected["tally"]["last_test"] | {"first_attempts": 0}
    np.testing.assert_equal(actual["tally"], expected["tally"] | ADDED_PROGRESS | {"last_test": last_test})
    np.testing.assert_equal(actual["learner"]["networks"], expected["learner"]["networks"])
    assert actual.keys() == expected.keys() | {"best_policy", "batches"}
    assert actual["learner"].keys() == expected["learner"].keys() | {"behaviour_policy"}


def test_format_1_rehearsal_state_round_trips():
    counters = (
        "episodes",
        "fitted_episodes",
        "probes_left",
        "practices",
        "practice_until",
        "tries",
        "catches_in_a_row",
    )
    expected = {key: value for value, key in enumerate(counters, 1)}
    expected |= {"model": unstructure_settings(Model()), "stage": "practise", "policy": {"weights": 0}, "seconds": 0.5}
    later_keys = {"policy_start": 0, "unexplained": ()}
    assert serialize_rehearsal_state(deserialize_rehearsal_state(expected, Model())) == expected | later_keys
