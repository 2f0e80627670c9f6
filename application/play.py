"""Plays a policy in the simulator or on its Gymnasium task, in a window or to a video file."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from application.rollout import Rollout, play_episode
from application.settings.schema import Settings
from application.stop import Stop
from domain.arrays import Floats32
from domain.ports import Clock, Environment, Policy, Progress, Snapshot, World

type Image = NDArray[np.uint8]  # (height, width, 3) RGB

FRAME_RATE = 25.0  # Hz, of the simulator's snapshots

_TRAILING_DURATION = 0.6  # s captured after an episode ends
_MAX_CATCH_ATTEMPTS = 20  # episodes
_MAX_CATCH_FRAMES = round(4 * FRAME_RATE)  # counted back from the last frame
_MAX_TASK_FRAME_RATE = 30  # Hz


class Window(Protocol):
    @property
    def is_open(self) -> bool: ...

    def show(self, snapshot: Snapshot, /) -> None: ...


class Camera(Protocol):
    def render_frame(self, snapshot: Snapshot, /) -> Image: ...


class TaskScreen(Protocol):
    """The rendering that a Gymnasium task provides."""

    @property
    def is_open(self) -> bool: ...

    @property
    def frame_rate(self) -> float:
        """Steps per second of real time."""

    def render_frame(self) -> Image: ...


class PlaybackSource(Protocol):
    """Opens the environment that `settings` describe, and its displays."""

    def open_game(self, settings: Settings, stop: Stop, /) -> AbstractContextManager[tuple[Environment, World]]: ...

    def open_task(
        self, env_id: str, stop: Stop, /, *, window: bool
    ) -> AbstractContextManager[tuple[Environment, TaskScreen]]: ...

    def open_window(self, settings: Settings, /) -> AbstractContextManager[Window]: ...

    def open_camera(self, settings: Settings, /) -> AbstractContextManager[Camera]: ...


class VideoWriter(Protocol):
    def check_path(self, path: Path, /) -> None:
        """Raise `InputError` if `path` has an unsupported suffix, or is a file other than an earlier video."""

    def write_images(self, path: Path, images: Iterable[Image], frame_rate: float, /) -> None: ...


@attrs.frozen
class PolicyPlayer:
    load_policy: Callable[[Path | None], tuple[Policy, Settings]]
    source: PlaybackSource
    video_writer: VideoWriter
    wall_clock: Clock
    progress: Progress
    stop: Stop

    def play_policy(self, run: Path | None, seeds: Sequence[int], video_path: Path | None) -> list[bool | None]:
        """Play one episode per seed, to `video_path` or else in a window, until that window is closed.

        Return the success of each completed episode, or None where the task defines no success.
        """
        if video_path:
            self.video_writer.check_path(video_path)
        policy, settings = self.load_policy(run)
        if settings.env:
            rollouts = (
                self._record_task(settings.env, policy, seeds, video_path)
                if video_path
                else self._show_task(settings.env, policy, seeds)
            )
            return [rollout.episode.success if rollout.judged else None for rollout in rollouts]
        with self.source.open_game(settings, self.stop) as (game, world):
            captures = (_capture_episode(game, world, policy, seed) for seed in seeds)
            if not video_path:
                return self._show_captures(captures, settings)
            clips, successes = zip(*captures, strict=True)
        self._write_snapshots(video_path, list(itertools.chain.from_iterable(clips)), settings)
        return list(successes)

    def record_catch_video(self, run: Path, video_path: Path) -> Path | None:
        """Write the first catch from seed 0 on to `video_path`. Return None if `_MAX_CATCH_ATTEMPTS` episodes miss."""
        policy, settings = self.load_policy(run)
        with self.source.open_game(settings, self.stop) as (game, world):
            captures = (_capture_episode(game, world, policy, seed) for seed in range(_MAX_CATCH_ATTEMPTS))
            snapshots = next((snapshots for snapshots, success in captures if success), None)
        if snapshots is None:
            return None
        self._write_snapshots(video_path, snapshots[-_MAX_CATCH_FRAMES:], settings)
        return video_path

    def _show_captures(self, captures: Iterable[tuple[list[Snapshot], bool]], settings: Settings) -> list[bool | None]:
        successes: list[bool | None] = []
        with self.source.open_window(settings) as window:
            for snapshots, success in captures:
                start_time = self.wall_clock.now()
                for index, snapshot in enumerate(snapshots):
                    self.stop.check()
                    self.wall_clock.wait_until(start_time + index / FRAME_RATE)
                    if not window.is_open:
                        return successes
                    window.show(snapshot)
                successes.append(success)
        return successes

    def _write_snapshots(self, video_path: Path, snapshots: Sequence[Snapshot], settings: Settings) -> None:
        with self.source.open_camera(settings) as camera:

            def iterate_images() -> Iterator[Image]:
                for count, snapshot in enumerate(snapshots, 1):
                    self.stop.check()
                    yield camera.render_frame(snapshot)
                    self.progress.show("Filming", count, len(snapshots))

            self.video_writer.write_images(video_path, iterate_images(), FRAME_RATE)

    def _show_task(self, env_id: str, policy: Policy, seeds: Sequence[int]) -> list[Rollout]:
        with self.source.open_task(env_id, self.stop, window=True) as (task, screen):
            return [play_episode(task, policy, seed) for seed in itertools.takewhile(lambda _: screen.is_open, seeds)]

    def _record_task(self, env_id: str, policy: Policy, seeds: Sequence[int], video_path: Path) -> list[Rollout]:
        rollouts = []
        with self.source.open_task(env_id, self.stop, window=False) as (task, screen):
            stride = math.ceil(screen.frame_rate / _MAX_TASK_FRAME_RATE)

            def iterate_images() -> Iterator[Image]:
                for seed in seeds:
                    images, rollout = _render_episode(task, screen, policy, seed, stride)
                    rollouts.append(rollout)
                    self.progress.show("Filming", len(rollouts), len(seeds))
                    yield from images

            self.video_writer.write_images(video_path, iterate_images(), screen.frame_rate / stride)
        return rollouts


def _capture_episode(game: Environment, world: World, policy: Policy, seed: int) -> tuple[list[Snapshot], bool]:
    """Return the snapshots of one episode from its first action on, and whether the ball was caught."""
    snapshots: list[Snapshot] = []

    def select_action(observation: Floats32) -> Floats32:
        world.set_frame_callback(FRAME_RATE, snapshots.append)
        return policy(observation)

    success = play_episode(game, select_action, seed).episode.success
    clock = world.hardware.clock
    clock.wait_until(clock.now() + _TRAILING_DURATION)
    world.set_frame_callback(FRAME_RATE, None)
    return snapshots, success


def _render_episode(
    task: Environment, screen: TaskScreen, policy: Policy, seed: int, stride: int
) -> tuple[list[Image], Rollout]:
    """Play one episode, rendering an image before every `stride`-th action and one after the last."""
    images, step_indices = [], itertools.count()

    def select_action(observation: Floats32) -> Floats32:
        if next(step_indices) % stride == 0:
            images.append(screen.render_frame())
        return policy(observation)

    rollout = play_episode(task, select_action, seed)
    return [*images, screen.render_frame()], rollout
