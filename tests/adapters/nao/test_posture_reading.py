from entrypoints.jobs.robots import diagnose_robots, rest_robots
from entrypoints.wiring.web_ui import read_postures


def test_learner_with_motors_on_is_not_at_rest_and_fails_the_checks(virtual_nao):
    settings = virtual_nao.resolve_settings("nao.countdown=2")
    virtual_nao.services["learner"]["ALMotion"].set_stiffnesses(["HeadYaw"], 0.1)
    failures = {check.name: check.detail for check in diagnose_robots(settings).checks if not check.ok}
    assert "motors ON" in failures["learner at rest"]
    assert [posture.is_at_rest for posture in read_postures(virtual_nao.addresses)] == [False, True]
    rest_robots(settings)
    assert [posture.is_at_rest for posture in read_postures(virtual_nao.addresses)] == [True, True]
