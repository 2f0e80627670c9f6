"""Studies: a grid of settings trained from several seeds, and the statistics of its runs."""
