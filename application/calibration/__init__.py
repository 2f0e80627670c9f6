"""System identification of the rig, drift detection, and domain randomization around the fitted model."""
