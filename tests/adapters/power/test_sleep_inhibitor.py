from adapters.power.sleep_inhibitor import inhibit_sleep


def test_inhibitor_lock_is_held_only_within_the_context(tmp_path, monkeypatch):
    inhibitor = tmp_path / "systemd-inhibit"
    inhibitor.write_text(f'#!/bin/sh\nshift 3\ntouch {tmp_path}/held\n"$@"\nrm {tmp_path}/held\n')
    inhibitor.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with inhibit_sleep() as is_inhibited:
        assert is_inhibited
        assert (tmp_path / "held").exists()
    assert not (tmp_path / "held").exists()
    inhibitor.write_text("#!/bin/sh\nexit 1\n")
    with inhibit_sleep() as is_inhibited:
        assert not is_inhibited
