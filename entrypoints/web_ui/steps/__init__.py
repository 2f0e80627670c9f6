"""The workflow steps. Each renders a form and submits job requests."""
