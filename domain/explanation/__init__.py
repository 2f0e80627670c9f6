"""Input attribution, miss classification and confidence intervals, computed from stored episodes."""
