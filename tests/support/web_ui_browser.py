"""A web UI server process and a Chromium client, shared by tests and benchmarks."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs
import numpy as np
from playwright.sync_api import BrowserContext, Page, expect, sync_playwright

from tests.support.virtual_nao_server import ENVIRONMENT, NAOCUP

CHROMIUM_PATH = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
VIEWPORT_SIZE = (1366, 768)  # px
TIMEOUT_MS = 240_000  # allows for a heavily loaded machine
# Random actions, so that the arm moves at every step from the first episode on.
RANDOM_PLAY_FLAGS = (
    "--set=preset=default",
    "--set=training={planned_openings=0, opening_share=0}",
    "--set=nao.countdown=2",
)

_CHROMIUM_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)

_DISABLE_ANIMATIONS_SCRIPT = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { transition: none !important } .q-ripple { display: none }");
  document.adoptedStyleSheets = [sheet];
}"""  # they are drawn in software

expect.set_options(timeout=TIMEOUT_MS)


@attrs.frozen
class WebUiServer:
    url: str
    directory: Path
    process: subprocess.Popen[bytes]


@contextmanager
def serve_web_ui(directory: Path, *arguments: str, clock: str = "") -> Iterator[WebUiServer]:
    """`clock` is "lockstep" or a speed-up of the virtual NAO; see `web_ui_launcher`. By default it is real time."""
    launcher = (sys.executable, "-m", "tests.support.web_ui_launcher") if clock else NAOCUP
    command = [*launcher, "ui", "--port=0", "--no-browser", "--json", *arguments]
    environment = ENVIRONMENT | {"NAOCUP_TEST_CLOCK": clock}
    with subprocess.Popen(
        command, cwd=directory, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment
    ) as process:
        try:
            assert process.stdout is not None
            yield WebUiServer(json.loads(process.stdout.readline())["url"], directory, process)
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def launch_chromium() -> Iterator[BrowserContext]:
    """Yield one context, whose tabs share the cached scripts."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=_CHROMIUM_FLAGS) as browser,
    ):
        (context := browser.new_context()).add_init_script(_DISABLE_ANIMATIONS_SCRIPT)
        yield context


class WebUiClient:
    """Operates the page in a new tab, and records its requests and script errors."""

    def __init__(self, browser: BrowserContext, url: str, size: tuple[int, int] = VIEWPORT_SIZE) -> None:
        self.page: Page = browser.new_page()
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.errors: list[str] = []
        self.requested_urls: list[str] = []
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requested_urls.append(request.url))
        self.page.goto(url)
        self._wait_for_connection()

    def reload(self) -> None:
        self.page.reload()
        self._wait_for_connection()

    def select_step(self, step: str) -> None:
        (tab := self.page.get_by_role("tab", name=step)).click()
        expect(tab).to_have_attribute("aria-selected", "true")

    def select_card(self, option: str) -> None:
        (card := self.page.get_by_role("radio", name=option)).click()
        expect(card).to_be_checked()

    def select_option(self, label: str, option: str) -> None:
        self.page.locator(".q-select", has=self.page.get_by_text(label, exact=True)).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        expect(self.page.get_by_role("listbox")).to_have_count(0)

    def click_button(self, button: str) -> None:
        self.page.get_by_role("button", name=button, exact=True).first.click()

    def answer_prompt(self, question: str, answer: str = "Yes") -> None:
        (prompt := self.page.locator(".question", has_text=re.compile(f"^{re.escape(question)}"))).get_by_text(
            answer
        ).click()
        expect(prompt).to_have_count(0)

    def read_outcome(self) -> str:
        return self.page.locator(".outcome").inner_text()

    def start_job(self, button: str) -> None:
        """Click `button`, and wait until the step's previous outcome has disappeared."""
        previous_outcome = self.page.query_selector(".outcome")
        self.click_button(button)
        if previous_outcome:
            previous_outcome.wait_for_element_state("hidden")

    def answer_prompts(self, until: str = "", is_caught: bool = False) -> str:
        """Give each prompt's first answer, or `is_caught`. Return the job's outcome, or the prompt with `until`."""
        while True:
            element = self.page.wait_for_selector(".question:has(button:enabled), .outcome")
            text = element.inner_text()
            if "outcome" in element.get_attribute("class") or (until and until in text):
                return text
            element.query_selector_all("button")["in the cup?" in text and not is_caught].click()
            element.wait_for_element_state("hidden")

    def download_file(self, link: str) -> Path:
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=link).click()
        return download.value.path()

    def _wait_for_connection(self) -> None:
        self.page.wait_for_function("window.did_handshake")


def start_virtual_nao_training(client: WebUiClient) -> int:
    """Start training, and answer the prompts up to the first episode. Return the learner's port."""
    client.select_step("Place")
    client.select_card("Virtual NAO")
    client.select_step("Train")
    client.click_button("Train")
    client.answer_prompt("Are all hands clear?")
    port = read_learner_port(client)
    client.select_step("Train")
    client.answer_prompt("Let the ball hang freely.")
    return port


def read_learner_port(client: WebUiClient) -> int:
    client.select_step("Place")
    return int(re.findall(r":(\d+)", client.page.get_by_text("The learner is at").inner_text())[0])


def wait_for_arm_motion(remote, min_angle: float) -> None:
    """Block until a joint of the virtual NAO's arm has turned by `min_angle` rad."""
    start_pose, deadline = remote.get_state()["arm"], time.monotonic() + TIMEOUT_MS / 1000
    while np.abs(np.subtract(remote.get_state()["arm"], start_pose)).max() < min_angle:
        assert time.monotonic() < deadline, "the arm did not move"
        time.sleep(0.02)
