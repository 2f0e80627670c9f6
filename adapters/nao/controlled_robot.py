"""The learner: the robot that holds the cup."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from adapters.nao import autonomy
from adapters.nao.arm import NaoArm
from adapters.nao.clock import WallClock
from adapters.nao.health_monitor import HealthMonitor
from adapters.nao.link import Link, RefusedError
from adapters.nao.posture import AbortCheck, Posture
from adapters.nao.speaker import Speaker
from application.robot_operation import prompts
from application.robot_operation.conversation import Conversation
from application.robot_operation.operator_console import OperatorConsole
from application.settings.nao import NaoSettings
from domain.errors import BlockedError, EpisodeCutError, RunError, StoppedError
from domain.game.parking import ParkingPlanner
from domain.game.safety import TOUCHED, BodyStatus, check_may_move
from domain.game.settings import SafetySettings

_NOT_ON_FEET = "The learner is not on its feet. Set it down crouched, with its soles flat."


class ControlledRobot:
    def __init__(
        self,
        link: Link,
        clock: WallClock,
        parking: ParkingPlanner,
        safety: SafetySettings,
        settings: NaoSettings,
        console: OperatorConsole,
    ) -> None:
        self.link, self.clock, self._console, self._settings = link, clock, console, settings
        self._safety = safety
        self._feet_unclamped = False  # as confirmed by the operator
        self.has_control = False  # whether this session, and not Autonomous Life, controls the robot
        self.parks_limp_arm = False  # whether `rest` may switch the motors on only to park the arm
        with ExitStack() as samplers:
            self.arm = samplers.enter_context(closing(NaoArm(link, clock)))
            self.posture = Posture(link, clock, self.arm, parking)
            self.health = samplers.enter_context(
                closing(HealthMonitor(link, clock, self.arm.halt, self.posture.find_limp_joint))
            )
            self.is_powered = self.posture.are_motors_on()
            self.conversation = Conversation(
                console, Speaker(link), self.health, clock, self._check_idle_limits, settings
            )
            self.close = samplers.pop_all().close

    def stand(self, check_abort: AbortCheck) -> None:
        in_control = self.is_powered and self.has_control
        if in_control and self.posture.is_ready() and not autonomy.is_life_enabled(self.link):
            return
        if not (in_control and self.posture.are_legs_stiff()) or autonomy.is_life_enabled(self.link):
            self.take_control()
            autonomy.disable_idle_motion(self.link)
        if self.health.fallen or not self.posture.is_upright():
            raise EpisodeCutError(_NOT_ON_FEET)
        self.conversation.wait_for_clear_hands()
        check_abort()
        self.is_powered = self.has_control = True
        self.posture.disable_reflexes()
        self.posture.stiffen_joints()
        self.posture.stand(check_abort)

    def take_control(self) -> None:
        """Disable Autonomous Life, and make the feet parallel. Both turn the feet, which must be unclamped."""
        is_life_enabled = autonomy.is_life_enabled(self.link)
        if is_life_enabled and not self._ask_confirmation(prompts.REMOVE_CUP):
            raise RunError(
                "The learner's Autonomous Life is on, and switching it off would swing the cup into its thigh. "
                "Take the cup off, and run `naocup rest`."
            )
        if not is_life_enabled and (self.posture.has_parallel_feet() or not self.posture.is_upright()):
            return
        if not self._ask_confirmation(prompts.UNCLAMP_FEET):
            raise RunError(
                "The learner's feet have to turn, which would twist clamped legs. "
                "Unclamp them, and run `naocup rest` without --unattended."
            )
        self.conversation.ask(prompts.HANDS_CLEAR)
        if is_life_enabled:
            self.conversation.count_down()
            autonomy.disable_life(self.link)
        self.has_control = self.parks_limp_arm = self._feet_unclamped = True
        self.rest()
        self._feet_unclamped = False
        self.conversation.ask(prompts.CLAMP_FEET)
        if is_life_enabled:
            self.conversation.ask(prompts.MOUNT_CUP)

    def rest(self, extra_check: AbortCheck = lambda: None) -> None:
        """Crouch, park the arm and switch the motors off, or raise. A stop request does not cancel this."""
        posture = self.posture
        posture.halt()
        self.health.poll_fall_events()
        if self.health.fallen or not posture.is_upright():
            self._switch_off()
            raise EpisodeCutError(f"{_NOT_ON_FEET} Its motors are off.")
        if not self._is_at_rest():
            self._move_to_rest(extra_check)
        self.is_powered = False
        if autonomy.is_life_enabled(self.link):
            raise RunError("The learner's Autonomous Life is on. Take the cup off, and run `naocup rest`.")

    def _move_to_rest(self, extra_check: AbortCheck) -> None:
        posture = self.posture
        if not (posture.has_bent_knees() or self._may_move_legs()):
            raise RunError(
                "The learner stands with its feet turned out, and a crouch would twist clamped legs, so it was not "
                "moved. Unclamp its feet, and run `naocup rest` without --unattended."
            )
        failures: list[EpisodeCutError] = []  # raised once the motors are off
        for disable_feature in (posture.disable_reflexes, lambda: autonomy.disable_idle_motion(self.link)):
            try:
                disable_feature()
            except RefusedError as error:
                failures.append(error)
        self.conversation.count_down_to_rest()  # the operator may still be touching the robot
        self.is_powered = True
        if self.arm.chain.read_stiffnesses().min() < 1 or not posture.are_legs_stiff():
            posture.stiffen_joints()
        self.arm.take_blocked_joint()
        try:
            if self._needs_crouch():
                self._retry_after_touch(posture.crouch, extra_check)
            self._retry_after_touch(posture.park_arm, extra_check)
        except BlockedError as error:
            if not posture.has_bent_knees():  # it would collapse
                raise BlockedError(f"The learner cannot crouch, so its motors stay on. {error}") from error
            self.conversation.warn_operator("Hold the cup: I cannot park my arm, and it is about to go limp.")
            failures.insert(0, BlockedError(f"The learner's motors are off, but its arm is not parked. {error}"))
        self._switch_off()
        if failures:
            raise failures[0]

    def _ask_confirmation(self, prompt: prompts.Prompt) -> bool:
        return not self._settings.unattended and self.conversation.ask_confirmation(prompt)

    def _is_at_rest(self) -> bool:
        """Return whether no move is needed. Only `parks_limp_arm` moves a limp robot that was never powered."""
        posture = self.posture
        if posture.are_motors_on() or not posture.has_bent_knees():
            return False
        return not (self.is_powered or self.parks_limp_arm) or (posture.is_parked() and not self._needs_crouch())

    def _needs_crouch(self) -> bool:
        """Return whether the legs must move. With bent knees, feet that may be clamped are left turned out."""
        return self._may_move_legs() and not self.posture.is_crouched()

    def _may_move_legs(self) -> bool:
        """Return False if a squat, which makes the feet parallel, would turn feet that may be clamped."""
        return self._feet_unclamped or self.posture.has_parallel_feet()

    def _check_idle_limits(self, elapsed_time: float) -> None:
        """Enforce the temperature limits and `nao.patience` while a prompt waits with the motors on."""
        if self.is_powered and self.has_control:
            check_may_move(BodyStatus(self.health.temperatures, fallen=self.health.fallen), self._safety)
            if elapsed_time > self._settings.patience:
                raise EpisodeCutError(f"Nobody answered for {self._settings.patience:g} s, and the motors were on.")

    def _switch_off(self) -> None:
        self.posture.switch_off()
        self.is_powered = False
        self.posture.restore_reflexes()

    def _retry_after_touch(self, move: Callable[[AbortCheck], None], extra_check: AbortCheck) -> None:
        """Run `move`. A head touch interrupts it, and it restarts after an uninterrupted countdown."""

        def check_sensors() -> None:
            extra_check()
            if self.health.take_touches():
                raise StoppedError(TOUCHED)
            if self.health.fallen:
                self._switch_off()
                raise EpisodeCutError(f"{_NOT_ON_FEET} Its motors are off.")
            if joint := self.arm.take_blocked_joint():
                raise BlockedError(f"{joint} is blocked.")

        while True:
            try:
                move(check_sensors)
            except StoppedError:
                self._console.stop.request()
                self.conversation.count_down_to_rest()
            else:
                return
