"""The training loop, the `Agent` port, and the actor-critic agent."""
