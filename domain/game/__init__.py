"""Ball-in-a-Cup: actions, observations, rewards and safety rules."""
