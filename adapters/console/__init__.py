"""Terminal adapters: keyboard input, and progress bars and logs on standard error."""
