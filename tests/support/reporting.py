"""Synthetic recordings and in-memory ports for the tests of `report`, `export`, `demos` and `play`."""

import attrs
import numpy as np
import torch

from application.reporting.history import RunHistory, RunProvenance
from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.game.geometry import Geometry
from domain.game.kinematics import from_local
from domain.game.recording import Recording, Samples, StepRecord
from domain.game.scaling import ActionScaling
from domain.learning.networks import Network
from domain.learning.normalizer import Normalizer
from domain.learning.policy import NetworkPolicy
from domain.reports import EpisodeRow

RULES = Settings().rules
GEOMETRY = Geometry(RULES.rig)
POSE = ActionScaling(RULES.game).start_pose
CUP = GEOMETRY.compute_cup_poses(POSE[None])[0]
OPENING = from_local(CUP, np.array([0, 0, RULES.rig.cup_height]))
HANGING = GEOMETRY.compute_knot_positions(CUP) - (0, 0, RULES.rig.tether_length)
IN_CUP = from_local(CUP, np.array([0, 0, RULES.rig.cup_height / 2]))


def create_recording(*waypoints, end=HANGING):
    """Return a real miss with a motionless arm. The ball passes `waypoints`, 0.5 s apart, and stays at `end`."""
    points = np.array([HANGING, HANGING, *waypoints, end, end, end, end])
    times = np.arange(0, 0.5 * (len(points) - 1), 1 / 30)
    balls = np.column_stack([np.interp(times, 0.5 * np.arange(len(points)), axis) for axis in points.T])
    ball_measurements = Samples(times, GEOMETRY.to_observer(balls + 1e-5 * times[:, None]))
    return Recording(
        (StepRecord(times[-1], Samples(times, np.tile(POSE, (len(times), 1))), ball_measurements),), False, "real"
    )


def create_rows(kind, step_count, outcomes):
    """Return one row per character of `outcomes`, in which "1" is a success."""
    return [
        EpisodeRow(number, kind, 1, 0.0, outcome == "1", step_count, 0, 0.0)
        for number, outcome in enumerate(outcomes, 1)
    ]


def create_history(table, episodes, practice=(), **fields):
    return attrs.evolve(
        RunHistory("run", "", resolve(table), "simulated", [RunProvenance("0.2.0")], episodes, practice, [], {}, []),
        **fields,
    )


def create_policy(*sizes):
    actor = Network.create_random(sizes, 1, 0.5, np.random.default_rng(0), torch.device("cpu"))
    return NetworkPolicy(actor, Normalizer.create_identity(sizes[0]))


@attrs.frozen
class InMemoryArchive:
    """Stores `episode` under every episode and attempt number."""

    history: RunHistory
    episode: object
    evaluation_digest: str = ""

    def read_history(self):
        return self.history

    def has_policy(self):
        return True

    def read_checkpoint(self):
        return None

    def read_conditions(self):
        return {}

    def read_episodes(self, numbers):
        return dict.fromkeys(numbers, self.episode)

    def read_evaluation_digest(self, origin):
        return self.evaluation_digest

    def read_evaluation_episodes(self, origin, attempts):
        return dict.fromkeys(attempts, self.episode)

    def read_demonstrations(self, max_count):
        return []
