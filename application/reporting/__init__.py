"""The `report` use case: learning curves, scores, robot wear and policy explanations."""
