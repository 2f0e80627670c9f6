"""The compiled model of the rig: servos, joint play, torso sway, string, ball, cup, link and camera."""
