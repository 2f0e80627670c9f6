from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest

from application.calibration.calibrate import calibrate_from_source
from application.calibration.selection import select_recordings
from application.stop import Stop
from domain.errors import InputError
from domain.game.provenance import create_rig_notes
from domain.game.rig import Rig
from tests.support.calibration import get_short_string_probe
from tests.support.experiments import NULL_PROGRESS, MemoryConfigOutput


def run_calibration(recordings, stored_table=None, output=None):
    source = SimpleNamespace(path=Path("source"), read_recordings=lambda _max_count: (stored_table, recordings))
    return calibrate_from_source(source, [], output or MemoryConfigOutput(), lambda _: b"plot", NULL_PROGRESS, Stop())


def test_only_newest_string_length_is_fitted_without_rig_notes(probes):
    output = MemoryConfigOutput()
    result = run_calibration([probes[0], get_short_string_probe()], output=output)
    assert (list(output.table), output.figure) == (["model"], b"plot")
    assert output.table["model"]["string_length"] == pytest.approx(0.165, abs=0.003)
    assert (result.episodes, result.other_rig_count, result.changes) == (1, 1, [])


def test_virtual_episodes_are_excluded_from_fit_of_real_episodes(probes):
    real, virtual = attrs.evolve(probes[0], origin="real"), attrs.evolve(get_short_string_probe(), origin="virtual")
    result = run_calibration([real, virtual], {"backend": "not_imported:create_hardware"})
    assert result.calibration.model.string_length == pytest.approx(0.185, abs=0.003)
    assert (result.episodes, result.origin, result.other_origin_count) == (1, "real", 1)


def test_episodes_annotated_with_another_rig_are_excluded(probes):
    rigs = [Rig(), Rig(cup_rim_radius=0.06), Rig(cup_rim_radius=0.06)]
    recordings = [attrs.evolve(probes[0], notes=create_rig_notes(rig)) for rig in rigs]
    selection = select_recordings(recordings)
    assert (selection.recordings, selection.other_rig_count) == (recordings[1:], 1)


def test_empty_source_is_rejected():
    with pytest.raises(InputError, match="source contains no episodes"):
        run_calibration([])
