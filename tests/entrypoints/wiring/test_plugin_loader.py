import hashlib
import pickle
import sys

import pytest

from application.settings.layers import resolve
from application.settings.structuring import unstructure_settings
from domain.errors import InputError
from entrypoints import wiring
from tests.support.plugins import write_plugin

SOURCE = "def on_finish(run_directory, result):\n    return {}\n"


@pytest.fixture(autouse=True)
def isolate_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def call_plugin(settings):
    return settings.plugin.get_function("on_finish")(None, None)


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        ("\nimport absent_module", "ModuleNotFoundError at line 2"),
        ("def on_finish(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit at line 1"),
        ("value = 1", "must define one of"),
        ("def compute_reward(scene, step): ...", "Rename it to compute_rewards"),
        ("def compute_rewards(scene): ...", r"function of \(scene, step\)"),
        ("on_finish = 3", "must be a function"),
        ("async def on_finish(run_directory, result): ...", "without async"),
        ("def compute_features(scene): ...", "must set FEATURE_NAMES"),
        ("FEATURE_NAMES = 'speed'\ndef compute_features(scene): ...", "must set FEATURE_NAMES"),
    ],
)
def test_invalid_source_is_rejected(tmp_path, source, expected_message):
    with pytest.raises(InputError, match=expected_message):
        wiring.load_plugin(write_plugin(tmp_path, source))


@pytest.mark.parametrize("name", ["absent.py", "absent_module", "absent_package.module", "", ".", "sys", "a/b.txt"])
def test_missing_plugin_is_rejected(name):
    with pytest.raises(InputError):
        wiring.load_plugin(name)


@pytest.mark.parametrize(("package", "module"), [("first_package", "rewards"), ("second_package", "__init__")])
def test_module_in_a_package_can_import_relatively(tmp_path, package, module):
    (directory := tmp_path / package).mkdir()
    write_plugin(directory, "VALUE = 4", "constants.py")
    write_plugin(directory, "from .constants import VALUE\n" + SOURCE.format("VALUE"), f"{module}.py")
    assert call_plugin(resolve(wiring.load_plugin(f"{package}.{module}".removesuffix(".__init__")))) == 4


def test_pickled_settings_keep_the_hashed_source_after_an_edit(tmp_path):
    settings = resolve(wiring.load_plugin(write_plugin(tmp_path, SOURCE.format(1))))
    edited = resolve(wiring.load_plugin(write_plugin(tmp_path, SOURCE.format(2))))
    unpickled = pickle.loads(pickle.dumps(settings))
    assert (call_plugin(unpickled), call_plugin(edited)) == (1, 2)
    assert unpickled.plugin.sha256 == hashlib.sha256(SOURCE.format(1).encode()).hexdigest()
    assert len({settings.rules, unpickled.rules, edited.rules}) == 2


def test_stored_settings_describe_the_plugin_without_its_code(tmp_path):
    layer = wiring.load_plugin(write_plugin(tmp_path, SOURCE.format(1)))
    table = unstructure_settings(resolve(layer))
    with pytest.raises(InputError, match=r"add --plugin .*my_plugin\.py"):
        call_plugin(resolve(table))
    assert call_plugin(resolve(table, layer)) == 1
    with pytest.raises(InputError, match=r"no setting plugin\.code"):
        resolve({"plugin": {"code": "my_plugin.py"}})
    with pytest.raises(InputError, match="cannot be set"):
        resolve(layer, {"plugin": {"sha256": "0"}})
