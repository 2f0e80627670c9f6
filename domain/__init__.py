"""Domain logic and algorithms, free of I/O, clocks, logging and global random state."""
