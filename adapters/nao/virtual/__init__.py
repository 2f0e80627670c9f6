"""The virtual NAO: a simulated world served as two NAOqi robots, including NAOqi's known failure modes."""
