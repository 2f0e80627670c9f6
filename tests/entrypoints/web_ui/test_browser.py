"""Tests of the web UI in Chromium. Every request goes to a server that these tests start."""

import http.client
import math
import os
import shutil
import signal
import socket
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

pytest.importorskip("nicegui", reason="the extra `ui` is not installed")
pytest.importorskip("playwright", reason="playwright is not installed")

from playwright.sync_api import expect

from adapters.storage.web_ui_files import WebUiStateDirectory
from application.monitoring.alarms import AlarmRegistry
from application.monitoring.target import ExecutionTarget
from domain.evaluation_log import MISSED, EvaluationLogEntry
from entrypoints import wiring
from entrypoints.web_ui.server import STATE_DIRECTORY
from tests.support import web_ui_browser
from tests.support.virtual_nao_server import AT_REST, compute_max_speedup
from tests.support.web_ui_launcher import WORKER_PID_FILE

ROBOT_FLAGS = ("--set=rig_name=standard", "--set=nao.countdown=2", "--set=nao.deadline=10")
REHEARSAL_FLAGS = (
    "--set=rehearsal={probes=1, worlds=1}",
    "--set=training={episodes=2, steps=20, planned_openings=0, practice_worlds=4, test_episodes=2}",
    "--set=game.max_steps=4",
    "--set=nao.demonstration_time=2",
    "--set=replay.capacity=20000",
)
MARKUP = "<img src=x onerror=alert(1)>"

requires_chromium = pytest.mark.skipif(not web_ui_browser.CHROMIUM_PATH, reason="there is no Chromium on PATH")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("page")
    with web_ui_browser.serve_web_ui(directory, *ROBOT_FLAGS, *REHEARSAL_FLAGS, clock="lockstep") as server:
        yield server
    assert server.process.returncode == 0


@pytest.fixture(scope="module")
def browser():
    with web_ui_browser.launch_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def open_tab(browser):
    """Yield a function that opens a client, then assert that none contacted another host or had a script error."""
    clients = {}

    def open_client(server):
        clients[client := web_ui_browser.WebUiClient(browser, server.url)] = server
        return client

    yield open_client
    for client, server in clients.items():
        client.page.close()
        assert {urlsplit(url).netloc for url in client.requested_urls} <= {urlsplit(server.url).netloc, ""}
        assert client.errors == []


@pytest.fixture(scope="module")
def client(open_tab, server):
    return open_tab(server)


@requires_chromium
def test_lab_day_from_an_empty_directory(client, server):
    page, run = client.page, server.directory / "runs" / MARKUP
    assert [path.name for path in server.directory.iterdir()] == [STATE_DIRECTORY.name]
    client.select_card("Virtual NAO")
    client.select_step("Rig")
    page.get_by_label("Ball diameter").fill("40")
    expect(page.locator(".panel .problem")).to_contain_text("“Ball diameter, cm” must be from")
    page.get_by_label("Ball diameter").fill("")
    page.get_by_label("Cup mass").fill("21,5")
    expect(page.get_by_alt_text("The rig from the right")).to_be_visible()
    client.start_job("Save the rig")
    assert "rig.toml is now a settings file" in client.read_outcome()

    client.select_step("Record")
    client.select_option("How many", "1")
    client.start_job("Record")
    client.answer_prompts(until="hands clear")
    client.click_button("Stop")
    assert "0 demonstrations are saved. Resume continues" in client.read_outcome()
    client.start_job("Resume")
    outcome = client.answer_prompts(is_caught=True)
    assert "1 demonstration in demos-virtual.csv" in outcome
    assert "repeat a time" not in outcome

    client.select_step("Train")
    page.get_by_label("Name of the run").fill(MARKUP)
    client.start_job("Train")
    client.answer_prompts(until="Let the ball hang")
    expect(page.locator("[aria-current=step]")).to_have_text("Probe")
    expect(page.locator(".heat")).to_contain_text("RShoulderPitch")
    assert "Not proven" in client.answer_prompts()
    assert (run / "demonstrations.csv").read_text() == (server.directory / "demos-virtual.csv").read_text()
    assert wiring.read_settings(run / "settings.toml")["rig"]["cup_mass"] == 0.0215
    expect(page.locator(".verdict")).to_contain_text("Not proven")
    expect(page.locator(".rehearsal")).to_contain_text("Robot episodes left: 0")
    client.click_button("Replay test episode 2")
    expect(page.locator(".caption")).to_contain_text("A replay of test episode 2")
    with page.context.expect_page() as report_tab:
        page.get_by_role("link", name="Open its report").click()
    expect(report_tab.value.get_by_text("Tries on the robot").first).to_be_visible()
    assert report_tab.value.evaluate("window.origin") == "null"  # sandboxed, so a report cannot send commands
    report_tab.value.close()

    with wiring.open_evaluation_log(run / "evaluation-virtual") as log:  # as an earlier session left it
        log.save_plan({"episodes": 1})
        log.add_entry(EvaluationLogEntry(1, MISSED))
    client.select_step("Evaluate")
    client.select_option("Episodes", "1")
    client.start_job("Evaluate")
    assert "succeeded in 1 of 1 episode" in client.answer_prompts(is_caught=True)
    expect(page.locator(".evaluations .name")).to_have_text(["1 of 1: 100.0%", "0 of 1: 0.0%"])

    client.select_step("Export")
    client.start_job("The policy")
    assert (
        client.download_file("Download the model").read_bytes() == next(server.directory.glob("exports/*")).read_bytes()
    )


@requires_chromium
def test_notes_and_focus_survive_other_tabs_jobs_and_reloads(client, open_tab, server):
    run = shutil.copytree(Path(__file__).parents[2] / "adapters/storage/format_1/run", server.directory / "runs/noted")
    (run / "notes.txt").write_bytes("Café.".encode("cp1252"))
    (server.directory / "exports/figures").mkdir(parents=True)
    (server.directory / "exports/figures/curve.csv").write_text("steps")
    client.select_step("Compare")  # reads the directory again
    client.select_step("Export")
    assert zipfile.ZipFile(client.download_file("exports/figures.zip")).read("figures/curve.csv") == b"steps"
    client.select_option("Run", "noted (simulated)")
    notes, other_client = client.page.get_by_label("Your notes on it"), open_tab(server)
    expect(notes).to_have_value("Café.")
    expect(other_client.page.locator(".outcome")).to_have_count(0)  # that of another run

    notes.press("End")
    notes.press_sequentially(" One")
    other_client.select_step("Place")
    other_client.select_card("Real robots")  # redraws the form of both tabs
    expect(client.page.locator(".bar .badge")).to_have_text("Real robots")
    expect(notes).to_be_focused()
    other_client.select_card("Simulator")
    expect(other_client.page.get_by_role("radio", name="Simulator")).to_be_focused()
    other_client.select_step("Watch")
    other_client.page.get_by_label("Your notes on it").fill("Two. Café. One")
    expect(notes).to_have_value("Two. Café. One")

    (run / "policy.pt").write_bytes(b"damaged")
    other_client.click_button("Play 5 episodes")
    notes.press("End")
    notes.press_sequentially(" <b>")
    expect(client.page.locator(".fault")).to_contain_text("policy.pt")  # on another step, and in another tab
    client.page.keyboard.type("x")
    client.reload()
    expect(notes).to_have_value("Two. Café. One <b>x")
    assert (run / "notes.txt").read_text() == "Two. Café. One <b>x"
    other_client.page.close()


@requires_chromium
def test_dragging_job_survives_reload_pause_and_escape_in_a_dropdown(client):
    page, scene = client.page, client.page.locator(".scene")
    client.select_step("Place")
    client.select_card("Simulator")
    client.select_step("Record")
    client.select_card("You, by dragging the arm")
    page.get_by_label("File").fill("<img src=x onerror=alert(1)>")
    client.click_button("Record")
    expect(scene).to_have_attribute("data-dragging", "true")
    hand_y_script = "getElement(document.querySelector('.scene')).grip.hand[1]"
    start_y, bounds = page.evaluate(hand_y_script), scene.bounding_box()
    page.mouse.move(bounds["x"] + 200, bounds["y"] + 100)
    page.mouse.down()
    page.mouse.move(bounds["x"] + 100, bounds["y"] + 100)
    page.wait_for_function(f"{hand_y_script} < {start_y} - 0.05")
    page.mouse.up()

    client.reload()
    expect(page.get_by_role("status")).to_have_text("Recording")  # the job is blocked, waiting for the pointer
    client.click_button("Pause")
    expect(page.get_by_role("status")).to_have_text("Recording: paused")
    expect(page.get_by_label("File")).to_have_value("<img src=x onerror=alert(1)>")
    client.click_button("Resume")
    expect(scene).to_have_attribute("data-dragging", "true")
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.get_by_role("button", name="Stop")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator(".q-select").click()
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("listbox")).to_have_count(0)
    client.select_step("Train")  # a round trip, which follows any stop request
    assert page.get_by_role("status").inner_text() == "Recording"
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_have_text("Recording: stopped")


@requires_chromium
def test_alarm_stays_until_rest_is_verified_and_stop_rests_the_robots(open_tab, tmp_path):
    def move_arm():
        client.start_job("Also test the arm")
        client.answer_prompt("Are all hands clear?")
        web_ui_browser.wait_for_arm_motion(remote, math.radians(5))

    # What a server leaves if it is killed during a job.
    target = ExecutionTarget("virtual", ({"rig_name": "standard", "nao": {"countdown": 2, "deadline": 10}},))
    AlarmRegistry(WebUiStateDirectory(tmp_path / STATE_DIRECTORY)).begin_guard(target)
    with web_ui_browser.serve_web_ui(tmp_path, *ROBOT_FLAGS, clock=str(compute_max_speedup(8))) as server:
        client = open_tab(server)
        page = client.page
        expect(page.locator(".alarm")).to_contain_text("The learner cannot be reached")
        client.select_card("Virtual NAO")
        client.select_step("Checks")
        client.click_button("Also test the arm")
        expect(page.get_by_text("Resolve the alarm above first")).to_be_visible()
        client.start_job("Rest the robots")
        assert "Crouched with the motors off" in client.answer_prompts()
        expect(page.locator(".resolved")).to_contain_text("The observer is crouched, with its motors off")

        with wiring.open_virtual_remote(web_ui_browser.read_learner_port(client)) as remote:
            client.select_step("Checks")
            move_arm()
            client.click_button("Stop")
            assert "Stopped." in client.read_outcome()
            assert remote.get_state()["learner"] == remote.get_state()["observer"] == AT_REST
            expect(page.locator(".banner")).to_have_count(0)

            move_arm()
            os.kill(int((tmp_path / WORKER_PID_FILE).read_text()), signal.SIGKILL)
            expect(page.locator(".banner").first).to_contain_text("The job's process died")
            expect(page.locator(".resolved")).to_contain_text("The learner is crouched, with its motors off")
            state = remote.get_state()
        assert state["learner"] == AT_REST
        assert not state["counts"].keys() & {"violation", "contact"}


def send_request(server, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=120)
    connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    connection.close()
    return response


SOCKET_PATH = "/_nicegui_ws/socket.io/?EIO=4&transport="
UPGRADE_HEADERS = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
UPGRADE_HEADERS["Sec_WebSocket_Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="


@pytest.mark.parametrize(
    ("path", "headers", "expected_status"),
    [("/", {}, 200), (SOCKET_PATH + "polling", {}, 200), (SOCKET_PATH + "websocket", UPGRADE_HEADERS, 101)],
)
def test_foreign_host_or_origin_is_rejected(server, path, headers, expected_status):
    port = urlsplit(server.url).port
    assert send_request(server, path, **headers, Origin=server.url).status == expected_status
    assert send_request(server, path, **headers, Host=f"localhost:{port}").status == expected_status
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}", f"{server.url}.other.example"):
        assert send_request(server, path, **headers, Origin=origin).status == 403
    foreign_host = f"other.example:{port}"
    assert send_request(server, path, **headers, Host=foreign_host, Origin=f"http://{foreign_host}").status == 403


def test_framing_and_workspace_files_are_denied(server):
    assert "frame-ancestors 'none'" in send_request(server, "/").headers["Content-Security-Policy"]
    assert send_request(server, "/files/demos-simulated.csv").status == 404


def test_port_in_use_is_reported(naocup):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        status, _, errors = naocup("ui", f"--port={listener.getsockname()[1]}", "--no-browser")
    assert (status, "another --port" in errors) == (2, True)
