"""Disables NAOqi's autonomous motion."""

from adapters.nao.link import Link

_LIFE_SHUTDOWN_DURATION = 15.0  # s; setState returns after the crouch


def is_life_enabled(link: Link) -> bool:
    """Return False if the service is missing. Any other error propagates, since the state is then unknown."""
    return link.call_if_supported("ALAutonomousLife", "getState") not in (None, "disabled")


def disable_life(link: Link) -> None:
    """Disable Autonomous Life. NAOqi crouches without regard for the cup, and switches the motors off."""
    link.wait_for_result(link.send_call("ALAutonomousLife", "setState", "disabled"), _LIFE_SHUTDOWN_DURATION)


def disable_idle_motion(link: Link) -> None:
    """Call the methods that this NAOqi version has. An error from an existing method propagates."""
    link.call_if_supported("ALBasicAwareness", "stopAwareness")
    link.call_if_supported("ALBasicAwareness", "setEnabled", False)
    link.call_if_supported("ALAutonomousMoves", "setBackgroundStrategy", "none")
    link.call_if_supported("ALAutonomousMoves", "setExpressiveListeningEnabled", False)
    link.call_if_supported("ALAutonomousLife", "setAutonomousAbilityEnabled", "All", False)
    link.call_if_supported("ALMotion", "setBreathEnabled", "Body", False)
    link.call_if_supported("ALMotion", "setIdlePostureEnabled", "Body", False)
