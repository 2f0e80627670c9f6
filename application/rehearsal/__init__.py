"""Rehearsal: calibration, domain-randomized training in the fitted simulator, and trials on the robot, in a loop."""
