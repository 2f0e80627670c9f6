"""Times each command, the Python interface, the Gymnasium task and the page, at a usual size and at ten times that.

python -m benchmarks.scaling [commands] [python] [page] [policies] [plugins] [data] [camera]
"""

import argparse
import functools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from pathlib import Path

import gymnasium
import numpy as np

from adapters.storage.episode_files import write_episodes
from application.demonstrations import derive_demonstrations
from application.settings.layers import resolve
from application.settings.schema import Settings
from application.training.agent import AgentInputs
from application.training.checkpoint import serialize_training_state
from application.training.initialization import create_actor_critic
from application.training.state import TrainingState
from benchmarks.data_scaling import measure_data
from benchmarks.webcam_tracking import write_video
from domain.episode import Episode
from domain.game.batch import GameBatch
from domain.learning.learner import Learner
from entrypoints import wiring
from entrypoints.jobs.evaluation import evaluate, load_policy_and_settings
from entrypoints.jobs.recording import SHIPPED
from tests.support import web_ui_browser
from tests.support.onnx_models import write_linear_model
from tests.support.plugins import DOCUMENTED_SOURCE, write_plugin
from tests.support.virtual_nao_server import ENVIRONMENT, NAOCUP, VirtualNaoProcess

SCALE_FACTORS = (1, 10)
_NO_VIDEO_OR_EARLY_STOP = "--set=training.film=false --set=training.pass_rate=0"
_SINGLE_WORLD = f"--set=training.practice_worlds=0 {_NO_VIDEO_OR_EARLY_STOP}"  # stores every episode
_MINIMAL_RUN = "--set=training.teacher_demos=0 --set=training.planned_openings=0 --set=game.max_steps=20"
_STUDY = "variant = [{ name = 'default' }]\nstudy = { figures = ['curves'], evaluation_episodes = 5 }"
# The base size, its unit, and the command for a size. Later commands use the runs of earlier ones.
COMMANDS: list[tuple[int, str, Callable[[int], str]]] = [
    (1000, "episodes", lambda size: f"train --run=runs/{size} --episodes={size} {_SINGLE_WORLD}"),
    (1000, "episodes, 10 more", lambda size: f"resume runs/{size} --episodes={size + 10}"),
    (1000, "episodes", lambda size: f"report runs/{size} --out={size}.html"),
    (1000, "episodes", lambda size: f"export runs/{size} --out={size}.onnx"),
    (
        1000,
        "episodes, 1 filmed",
        lambda size: f"play runs/{size} --episodes=1 --video={size}.mp4 --set=game.max_steps=8",
    ),
    (200, "episodes", lambda size: f"evaluate runs/10000 --episodes={size}"),
    (100, "demonstrations", lambda size: f"demos demos-{size}.csv --out={size}.pkl"),
    (100, "demonstrations", lambda size: f"train --demos=demos-{size}.csv --episodes=10 {_NO_VIDEO_OR_EARLY_STOP}"),
    (10, "demonstrations", lambda size: f"calibrate demos-{size}.csv --out=model-{size}.toml"),
    (2, "demonstrations", lambda size: f"record --episodes={size} --out=recorded-{size}.csv"),
    (
        2,
        "trials",
        lambda size: (
            f"tune --trials={size} --seeds=1 --episodes=8 --scoring-episodes=4 --out=t{size}.toml {_MINIMAL_RUN}"
        ),
    ),
    (
        2,
        "runs",
        lambda size: (
            f"study small.toml --out=s{size} --jobs=1 --set=training.episodes=8 {_MINIMAL_RUN} "
            f"--set=study.seeds=[{','.join(map(str, range(size)))}]"
        ),
    ),
]


def print_row(label: str, size: str, *cells: str) -> None:
    print("|", " | ".join((label, size, *cells)), "|", flush=True)


def time_command(command: str) -> str:
    start_time, null = time.perf_counter(), subprocess.DEVNULL
    with Path("errors.txt").open("w") as errors:
        child = subprocess.Popen([*NAOCUP, *command.split()], env=ENVIRONMENT, stdin=null, stdout=null, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{command} failed: {Path('errors.txt').read_text()[-1000:]}")
    return f"{time.perf_counter() - start_time:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def measure_seconds(function: Callable[[], object], repeats: int = 1) -> Iterator[float]:
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        yield time.perf_counter() - start_time


def measure_commands() -> None:
    Path("small.toml").write_text(_STUDY, encoding="utf-8")
    for copies in (1, 10, 100):
        write_episodes(Path(f"demos-{10 * copies}.csv"), wiring.read_recordings(SHIPPED) * copies)
    for size, unit, command in COMMANDS:
        cells = [time_command(command(size * scale_factor)) for scale_factor in SCALE_FACTORS]
        print_row(f"`{command(size).split()[0]}`", f"{size:,} {unit}", *cells)
    with closing(VirtualNaoProcess(Path.cwd())) as virtual_nao:
        robot_flags = " ".join(virtual_nao.flags)
        for command in (
            "--help",
            "setup --out=rig.toml --string-cm=17",
            f"doctor {robot_flags}",
            f"rest {robot_flags}",
        ):
            print_row(f"`{command.split()[0]}`", "", time_command(command), "")


def measure_python_api() -> None:
    settings, recordings = resolve(), wiring.read_recordings(SHIPPED)
    episodes, rows = derive_demonstrations(recordings, settings.rules), []
    for scale_factor in SCALE_FACTORS:
        agent = create_actor_critic(AgentInputs(settings))
        state, learner = TrainingState(agent), agent.learner
        while len(learner.replay) < settings.replay.capacity * scale_factor // 10:
            for episode in episodes:
                learner.add_episode(episode)
        with wiring.create_run(Path(f"replay-{scale_factor}"), settings) as run:
            checkpoint = min(
                measure_seconds(lambda state=state: run.save_checkpoint(serialize_training_state(state)), 3)
            )
            append_seconds = list(measure_seconds(lambda: run.append_recording(1, recordings[0]), 1000 * scale_factor))
        update = np.median(list(measure_seconds(learner.update, 100))) / settings.learner.updates_per_draw
        rows.append((update, checkpoint, np.median(append_seconds[-100:])))
    names = [("An update", "50,000 steps"), ("A checkpoint", "50,000 steps"), ("Saving an episode", "1,000 before it")]
    for name, seconds in zip(names, zip(*rows, strict=True), strict=True):
        print_row(*name, *(f"{1e3 * duration:.2f} ms" for duration in seconds))
    policy, observation = learner.get_policy(), episodes[0].observations[0]
    latency = np.percentile(list(measure_seconds(lambda: policy(observation), 10_000)), 99)
    print_row("Choosing an action, 99th percentile", "", f"{1e3 * latency:.3f} ms", "")
    print_row(
        "The Gymnasium task",
        "1,000 steps",
        *(f"{time_random_play(1000 * scale_factor):.1f} s" for scale_factor in SCALE_FACTORS),
    )


def time_random_play(steps: int, **arguments: object) -> float:
    with gymnasium.make("entrypoints.gym:NaoBallInCup-v0", **arguments) as task:
        task.reset(seed=0)
        task.action_space.seed(0)
        return sum(measure_seconds(lambda: any(task.step(task.action_space.sample())[2:4]) and task.reset(), steps))


def measure_policies() -> None:
    """Time policies from outside the project. The robot is `examples/custom_backend.py`, whose clock is simulated."""
    shutil.copy(Path(__file__).parents[1] / "examples/custom_backend.py", ".")
    backend, short = "custom_backend:open_robot", {"game": {"max_steps": 10}}
    weights = np.zeros((resolve().game.observation_size, 3), np.float32)
    model = write_linear_model(Path("linear.onnx"), weights)
    flags = f"--policy={model} --set=game.max_steps=10"

    def print_scaled_row(label: str, size: int, measure: Callable[[int], str]) -> None:
        print_row(label, f"{size} episodes of 10 steps", *(measure(size * factor) for factor in SCALE_FACTORS))

    def time_callable(episode_count: int) -> str:
        run_evaluation = functools.partial(evaluate, None, short, policy=weights.T.dot, episodes=episode_count)
        return f"{next(measure_seconds(run_evaluation)):.1f} s"

    def time_robot_task(episode_count: int) -> str:
        arguments = {"backend": backend, "settings": short, "out": f"task-{episode_count}.csv"}
        return f"{time_random_play(10 * episode_count, **arguments):.1f} s"

    policy = load_policy_and_settings(None, policy=model)[0]
    latency = np.percentile(list(measure_seconds(lambda: policy(weights[:, 0]), 10_000)), 99)
    print_row("Choosing an action with a linear ONNX model, 99th percentile", "", f"{1e3 * latency:.3f} ms", "")
    print_scaled_row("`evaluate --policy`", 50, lambda size: time_command(f"evaluate {flags} --episodes={size}"))
    print_scaled_row(
        "`play --policy` on a robot",
        5,
        lambda size: time_command(f"play {flags} --backend={backend} --episodes={size}"),
    )
    print_scaled_row("`evaluate` of a callable", 50, time_callable)
    print_scaled_row("The Gymnasium task on a robot", 10, time_robot_task)


def measure_plugins() -> None:
    """Time the manual's plugin, which has a feature, a reward and a loss term, against the same work without it."""
    path = write_plugin(Path.cwd(), DOCUMENTED_SOURCE, "smooth.py")
    recordings = wiring.read_recordings(SHIPPED)

    def play_batch(settings: Settings, step_count: int) -> None:
        games, indices = GameBatch([settings.rules], [settings.sim], 192), np.arange(192)
        games.reset_games(indices, indices.astype(np.uint64))
        for actions in np.random.default_rng(0).uniform(-1, 1, (step_count, 192, games.action_size)):
            games.step_games(indices, actions.astype(np.float32))

    def derive_episodes(settings: Settings, episode_count: int) -> list[Episode]:
        return derive_demonstrations(recordings * (episode_count // len(recordings)), settings.rules)

    def update_learner(settings: Settings, update_count: int) -> None:
        sizes = (settings.rules.observation_size, len(settings.game.joints))
        learner = Learner(settings.learner, settings.replay, *sizes, seed=0)
        learner.set_loss_terms(settings.plugin)
        for episode in derive_episodes(settings, len(recordings)):
            learner.add_episode(episode)
        while learner.updates < update_count:
            learner.update()

    cases = [
        ("Batched practice", 20, "steps of 192 games", play_batch),
        ("Deriving recordings", 100, "episodes", derive_episodes),
        ("Learning", 100, "updates", update_learner),
    ]
    for label, size, unit, function in cases:
        for suffix, settings in (("", resolve()), (" with a plugin", resolve(wiring.load_plugin(path)))):
            function(settings, len(recordings))  # loads the compiled kernels
            calls = (functools.partial(function, settings, size * factor) for factor in SCALE_FACTORS)
            print_row(label + suffix, f"{size} {unit}", *(f"{next(measure_seconds(call)):.2f} s" for call in calls))


def measure_camera() -> None:
    cells = []
    for frame_count in (300 * scale_factor for scale_factor in SCALE_FACTORS):
        config = write_video(Path(f"ball-{frame_count}.mp4"), frame_count)
        cells.append(time_command(f"camera track --config={config} --out=ball-{frame_count}.csv"))
    print_row("`camera track`", "300 frames of 640 × 480", *cells)


def measure_page() -> None:
    """Time loading the page up to the Compare step. This reads the runs that `measure_commands` writes."""
    cells = []
    with web_ui_browser.launch_chromium() as browser:
        for scale_factor in SCALE_FACTORS:
            directory = Path(f"page-{scale_factor}")
            shutil.copytree(f"runs/{1000 * scale_factor}", directory / "runs/run")
            with web_ui_browser.serve_web_ui(directory) as server:
                cells.append(
                    min(
                        measure_seconds(
                            lambda: web_ui_browser.WebUiClient(browser, server.url).select_step("Compare"), 2
                        )
                    )
                )
    print_row("Opening the page", "a run of 1,000 episodes", *(f"{seconds:.1f} s" for seconds in cells))


def main() -> None:
    parts = {
        "commands": measure_commands,
        "python": measure_python_api,
        "page": measure_page,
        "policies": measure_policies,
        "plugins": measure_plugins,
        "camera": measure_camera,
        "data": lambda: measure_data(SCALE_FACTORS, time_command, print_row),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--out", type=Path, help="keep the runs here")
    arguments = parser.parse_args()
    print("| What | Usual size | At that size | At ten times it |")
    print("|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(arguments.out or scratch),
        wiring.configure_logging(quiet=True),
    ):
        for name in arguments.parts:
            parts[name]()


if __name__ == "__main__":
    main()
