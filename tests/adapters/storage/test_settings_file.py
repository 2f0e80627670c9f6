import pytest

from adapters.storage.settings_file import read_table, write_settings
from application.settings.layers import resolve
from application.settings.presets import PRESETS, RIGS


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("rig", RIGS)
def test_settings_file_round_trip(tmp_path, preset, rig):
    settings = resolve({"preset": preset, "rig_name": rig})
    write_settings(tmp_path / "settings.toml", settings, "1.0", "simulated")
    assert resolve(read_table(tmp_path / "settings.toml")) == settings
