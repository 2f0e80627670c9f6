"""Settings classes, presets, and the rules that combine settings layers."""
