"""The tracker, the speaker, overdue steps and the autonomy switches, against the virtual NAO."""

from contextlib import closing
from unittest import mock

import numpy as np
import pytest

from adapters.nao import autonomy
from adapters.nao.address import Address
from adapters.nao.detection import BOTTOM_CAMERA, DETECTION_KEY, TOP_CAMERA, parse_detection
from adapters.nao.link import RefusedError
from adapters.nao.virtual.camera import Camera
from adapters.storage import episode_csv
from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.robot_operation import prompts
from application.robot_operation.teachers import HandTeacher
from application.rollout import play_episode
from application.stop import Stop
from domain.game.ball_detection import drop_stale_samples
from entrypoints import wiring
from tests.support.lockstep import LocalLink

MIN_FRAME_COUNT = 10  # in one second, of the default rig's 15


def open_link(virtual_nao, role):
    return closing(LocalLink(virtual_nao, Address.parse(role, virtual_nao.addresses[role]), deadline=2.0))


def get_texts(virtual_nao, event):
    return [entry["text"] for entry in virtual_nao.read_events(event)]


@pytest.fixture(scope="module")
def session(shared_virtual_nao):
    settings = shared_virtual_nao.resolve_settings("nao.countdown=2", "nao.unattended=true", "game.max_steps=20")
    with open_link(shared_virtual_nao, "observer") as link:
        link.call("ALVideoDevice", "setActiveCamera", BOTTOM_CAMERA)
    with wiring.connect_robots(settings, Stop()) as (hardware, robots):
        hardware.body.stand()
        yield hardware, robots, settings.rules


def test_top_camera_is_selected_before_tracking(session):
    hardware, robots, rules = session
    assert len(RobotSupervisor(hardware, rules, Stop()).collect_samples(1.0)[1]) > MIN_FRAME_COUNT
    assert parse_detection(robots.observer.call("ALMemory", "getData", DETECTION_KEY)).camera_id == TOP_CAMERA


def test_detection_from_the_bottom_camera_is_dropped_and_the_top_camera_reselected(virtual_nao, session):
    hardware, _, rules = session
    supervisor, services = RobotSupervisor(hardware, rules, Stop()), virtual_nao.services["observer"]
    detection = [[1, 0], [0.0] * 4, [0.0] * 6, [0.0] * 6, BOTTOM_CAMERA]
    with (
        mock.patch.object(Camera, "get_detection", return_value=detection),
        mock.patch.object(services["ALVideoDevice"], "set_active_camera", return_value=True) as set_active_camera,
    ):
        assert len(supervisor.collect_samples(0.5)[1]) == 0
    set_active_camera.assert_called_once_with(TOP_CAMERA)
    assert len(supervisor.collect_samples(1.0)[1]) > MIN_FRAME_COUNT


def test_stationary_ball_with_identical_positions_is_seen_and_confirmed(virtual_nao, session):
    hardware, _, rules = session
    supervisor = RobotSupervisor(hardware, rules, Stop())
    supervisor.move_to(np.radians([10.0, 0, 0, 10, 50]), speed=1.0)
    virtual_nao.inject_fault("still", "catch")
    supervisor.wait_supervised(1.0)
    ball_measurements = supervisor.collect_samples(1.0)[1]
    assert len(np.unique(ball_measurements.values, axis=0)) == 1
    assert len(drop_stale_samples(ball_measurements)) == len(ball_measurements) > MIN_FRAME_COUNT
    assert hardware.operator.confirm_win()
    virtual_nao.inject_fault("free")


def test_let_go_is_spoken_in_full_before_the_next_question(virtual_nao, session):
    hardware, robots, rules = session
    conversation = robots.learner.conversation
    teacher = HandTeacher(conversation, hardware, robots.learner.arm, rules, max_duration=0.1)
    teacher.begin_demonstration()
    while teacher.advance_demonstration():
        pass
    conversation.ask(prompts.IN_CUP)
    let_go, question = virtual_nao.read_events("said")[-2:]
    assert (let_go["text"], question["text"]) == (prompts.LET_GO, prompts.IN_CUP.text)
    assert question["time"] - let_go["time"] > 1.0
    assert prompts.LET_GO not in get_texts(virtual_nao, "interrupted")
    hardware.body.stand()


def test_warning_is_spoken_in_full_before_its_delay_starts(virtual_nao, session):
    hardware, robots, _ = session
    warning, start_time = "Hold the cup. " * 6, hardware.clock.now()
    robots.learner.conversation.warn_operator(warning)
    assert hardware.clock.now() - start_time == pytest.approx(len(warning) / 15 + 2, abs=0.2)
    assert warning not in get_texts(virtual_nao, "interrupted")


def test_overdue_step_is_stored_as_unsent(virtual_nao, session, tmp_path):
    hardware, _, rules = session
    game, step_indices = Game(hardware, rules, Stop()), iter(range(rules.game.max_steps))
    move_counts = []

    def select_action(_observation):
        move_counts.append(len(virtual_nao.read_events("command")))
        if (index := next(step_indices)) in (3, 8):
            hardware.clock.wait_until(hardware.clock.now() + 0.3)
        return np.full(3, 0.4 * (-1) ** index, np.float32)

    rollout = play_episode(game, select_action, seed=0)
    episode_csv.write_episodes(tmp_path / "episode.csv", [rollout.recording])
    text = (tmp_path / "episode.csv").read_text()
    assert text.count(",unsent,") == 2
    assert text.count(",command,") == len(virtual_nao.read_events("command")) - move_counts[0] == 18
    (stored,) = wiring.read_recordings(tmp_path / "episode.csv")
    assert [index for index, step_record in enumerate(stored.step_records[1:]) if not step_record.command.sent] == [
        3,
        8,
    ]
    np.testing.assert_array_equal(stored.ball_measurements.stamps, rollout.recording.ball_measurements.stamps)
    np.testing.assert_array_equal(game.derive_episode(stored).observations, rollout.episode.observations)


@pytest.mark.parametrize(
    ("function", "service", "method"),
    [
        (autonomy.is_life_enabled, "ALAutonomousLife", "get_state"),
        (autonomy.disable_idle_motion, "ALMotion", "set_breath_enabled"),
    ],
)
def test_autonomy_error_propagates_unless_the_method_is_missing(virtual_nao, function, service, method):
    target = virtual_nao.services["learner"][service]
    with open_link(virtual_nao, "learner") as link:
        with (
            mock.patch.object(target, method, side_effect=RuntimeError("busy")),
            pytest.raises(RefusedError, match="busy"),
        ):
            function(link)
        with mock.patch.object(target, method, None):
            assert not function(link)
