"""A gamepad, through Linux's joystick device."""
