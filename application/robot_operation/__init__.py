"""Operation of physical robots: operator prompts, diagnostics, human teachers and evaluation."""
