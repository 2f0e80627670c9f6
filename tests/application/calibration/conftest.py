import attrs
import pytest

from tests.support.calibration import SimulatedRig, get_demonstrations, get_probes


@pytest.fixture(scope="session")
def simulated_rig():
    return SimulatedRig()


@pytest.fixture(scope="session")
def probes():
    return get_probes()


@pytest.fixture(scope="session")
def demonstrations():
    return get_demonstrations()


@pytest.fixture(scope="session")
def calibration(simulated_rig, demonstrations, probes):
    return simulated_rig.calibrate([*demonstrations, *probes])


@pytest.fixture(scope="session")
def fitted_rules(simulated_rig, calibration):
    settings, model = simulated_rig.settings, calibration.model
    return attrs.evolve(settings.rules, rig=model.apply_to_rig(settings.rig), model=model)
