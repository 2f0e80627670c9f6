"""System identification: fits the simulator's parameters to robot recordings."""
