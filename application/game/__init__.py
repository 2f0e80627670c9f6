"""The Ball-in-a-Cup environment, implemented on the hardware ports."""
