"""Formats success rates."""


def format_rate(rate: float) -> str:
    """Return `rate` in percent with one decimal. Only exactly 0 and 1 give 0.0% and 100.0%."""
    return f"{rate if rate in (0, 1) else min(max(rate, 0.001), 0.999):.1%}"
