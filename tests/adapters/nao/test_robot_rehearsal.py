from entrypoints import wiring

ASSIGNMENTS = (
    "rehearsal={probes=1, worlds=1}",
    "training={steps=20, practice_worlds=5, test_episodes=2, planned_openings=0, teacher_demos=0, film=false}",
    "game.max_steps=4",
)


def test_train_on_robots_rehearses_by_default(virtual_nao, naocup, tmp_path):
    setting_flags = [f"--set={assignment}" for assignment in ASSIGNMENTS]
    status, result, errors = naocup(
        "train", "--backend=nao", *virtual_nao.flags, "--episodes=2", *setting_flags, "--json"
    )
    assert status == 0, errors
    assert (result["episodes"], result["steps"]) == (2, 20)
    _, settings = wiring.load_policy(tmp_path / result["run"])
    assert 0.12 < settings.model.string_length < 0.2  # fitted from one probe
