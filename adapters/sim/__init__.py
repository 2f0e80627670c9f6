"""The simulated rig: a NAO arm, cup, string and ball in PyBullet, with sensors, a thermal model and a teacher."""
