"""D4RL and robomimic files, written as their documentation specifies."""

import json
import os
import sys

import numpy as np
import pytest

h5py = pytest.importorskip("h5py")


@pytest.fixture
def steps(rng):
    """Return 13 observations of Pendulum-v1, and the actions and rewards of the 12 steps between them."""
    return tuple(
        rng.uniform(-size, size, shape).astype(np.float32) for size, shape in ((1, (13, 3)), (2, (12, 1)), (1, 12))
    )


@pytest.fixture
def write_file(tmp_path):
    def write_arrays(arrays):
        with h5py.File(tmp_path / "demos.hdf5", "w") as file:
            file.update(arrays)
        return tmp_path / "demos.hdf5"

    return write_arrays


def create_d4rl_arrays(steps):
    observations, actions, rewards = steps
    flags = {"terminals": np.arange(12) == 3, "timeouts": np.arange(12) == 11}
    return {"observations": observations[:-1], "actions": actions, "rewards": rewards, **flags}


def create_robomimic_arrays(steps, number=0, dones=(0,) * 11 + (1,), keys=(("flat", slice(3)),)):
    observations, actions, rewards = steps
    arrays = {"actions": actions, "rewards": rewards + number, "dones": np.array(dones), "states": np.zeros((12, 9))}
    for key, columns in keys:
        arrays |= {f"obs/{key}": observations[:-1, columns], f"next_obs/{key}": observations[1:, columns]}
    return {f"data/demo_{number}/{name}": values for name, values in arrays.items()}


def test_d4rl_distinguishes_terminals_from_timeouts_and_ignores_metadata(steps, write_file, load_file):
    metadata = {"metadata/algorithm": "SAC", "infos/qpos": h5py.ExternalLink("missing.hdf5", "/")}
    first, second = load_file(write_file(create_d4rl_arrays(steps) | metadata))
    assert [(item.terminated, item.truncated) for item in (first, second)] == [(True, False), (False, True)]
    np.testing.assert_array_equal(first.actions, steps[1][:4])
    # As in D4RL's `qlearning_dataset`, the step at a timeout is dropped, since it has no next observation.
    np.testing.assert_equal((second.observations, second.rewards), (steps[0][4:12], steps[2][4:11]))


def test_robomimic_episodes_are_ordered_by_number_and_end_at_first_done(steps, write_file, load_file):
    dones = (0,) * 6 + (1, 1, 0, 0, 1, 1)  # robomimic flags every successful state
    arrays = create_robomimic_arrays(steps, 10) | create_robomimic_arrays(steps, 2, dones)
    first, second = load_file(write_file(arrays))
    np.testing.assert_equal((first.observations, first.rewards), (steps[0][:8], steps[2][:7] + 2))
    np.testing.assert_equal((second.observations, second.actions), steps[:2])
    assert (first.terminated, second.terminated) == (True, True)


def test_robomimic_keys_are_selected_and_images_stay_unread(steps, write_file, load_file, naocup):
    keys = (("velocity", slice(2, 3)), ("position", slice(2)), ("gripper", slice(1)))
    path = write_file(create_robomimic_arrays(steps, keys=keys))
    with h5py.File(path, "a") as file:
        file.create_dataset("data/demo_0/obs/front_image", (12, 10**5, 10**5, 3), np.uint8)
        file["data"].attrs["env_args"] = json.dumps({"env_name": "Lift"})
    selection = 'demos.observation_keys=["position", "velocity"]'
    np.testing.assert_array_equal(load_file(path, selection)[0].observations, steps[0])
    assumptions = naocup("demos", path, "--env=Pendulum-v1", "--set", selection, "--json")[1]["assumptions"]
    assert {"Image observations left unread: front_image.", "Episodes of 'Lift' are used for Pendulum-v1."} <= {
        *assumptions
    }
    assert "gripper, position, velocity" in naocup("demos", path, '--set=demos.observation_keys=["x"]')[2]


def create_virtual_dataset(file):
    layout = h5py.VirtualLayout((12, 1), "f4")
    layout[:] = h5py.VirtualSource("other.hdf5", "actions", (12, 1))
    file.create_virtual_dataset("actions", layout)


@pytest.mark.parametrize(
    ("create_actions", "expected_message"),
    [
        (lambda file: None, "no array acts or actions"),
        (lambda file: file.update(actions=h5py.ExternalLink("other.hdf5", "/actions")), "/actions is a link"),
        (create_virtual_dataset, "stored in other files"),
        (lambda file: file.create_dataset("actions", (12, 1), "f4", external=[("raw", 0, 48)]), "in other files"),
        (lambda file: file.create_dataset("actions", (10**12, 1), "f4", chunks=(8, 1)), "limit of 1000 MB"),
        (
            lambda file: file.create_dataset("actions", (12, 1), "f4", compression=32015, allow_unknown_filter=True),
            "plugin 32015",
        ),
        (lambda file: file.update(actions=[b"left"] * 12), "expected numbers"),
        (lambda file: file.update(actions=np.zeros((11, 1))), "12 rows of rewards, expected 11"),
        (lambda file: file.update(actions=np.full((12, 1), np.nan)), "not a finite number"),
        (lambda file: file.update({"data/demo_0/states": np.zeros(3)}), "dataset_states_to_obs.py"),
    ],
)
def test_invalid_file_is_refused_without_output(steps, write_file, naocup, create_actions, expected_message):
    path = write_file({name: values for name, values in create_d4rl_arrays(steps).items() if name != "actions"})
    with h5py.File(path, "a") as file:
        create_actions(file)
    status, _, errors = naocup("demos", path, "--out=converted.csv")
    assert (status, errors.count("\n"), list(path.parent.iterdir())) == (2, 1, [path])
    assert expected_message in errors


@pytest.mark.parametrize("size", [0, 100, 3000])
def test_truncated_file_is_refused(steps, write_file, naocup, size):
    os.truncate(path := write_file(create_d4rl_arrays(steps)), size)
    status, _, errors = naocup("demos", path)
    assert (status, errors.startswith(f"Error: Cannot read the HDF5 file {path}")) == (2, True)


def test_missing_library_names_the_extra(naocup, monkeypatch):
    monkeypatch.setitem(sys.modules, "adapters.storage.hdf5_layouts", None)
    monkeypatch.delattr("adapters.storage.hdf5_layouts", raising=False)
    status, _, errors = naocup("demos", "demos.hdf5")
    assert (status, "needs the extra hdf5" in errors) == (2, True)
