"""File storage: episodes as CSV or pickle, settings as TOML, and run directories."""
