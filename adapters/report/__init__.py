"""Figures, animations, videos and HTML reports."""
