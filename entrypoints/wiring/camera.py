"""The webcam, and the files of the `camera` commands."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from application.settings.camera import VIRTUAL_SOURCE
from application.settings.schema import Settings
from domain.errors import InputError
from entrypoints.wiring.extras import require_extra

if TYPE_CHECKING:
    from adapters.camera.capture import CheckedSource
    from adapters.camera.tracker import CameraTracker
    from application.camera.ports import BoardCamera

_EXTRA = ("camera", "A webcam")


@contextmanager
def open_camera_tracker(settings: Settings, *, requires_setup: bool = True) -> Iterator[CameraTracker]:
    with _open_source(settings) as source:
        from adapters.camera.tracker import CameraTracker

        if requires_setup and not settings.nao.camera.is_calibrated:
            raise InputError("The camera is not set up. Run `naocup camera setup`, and pass its file as --config.")
        with closing(CameraTracker(source, settings.nao.camera, settings.rules)) as tracker:
            yield tracker


def check_camera_available(settings: Settings) -> None:
    """Raise InputError if `settings` name a camera that cannot track the ball."""
    if settings.nao.camera.source:
        with open_camera_tracker(settings):
            pass


@contextmanager
def open_board_camera(settings: Settings) -> Iterator[BoardCamera]:
    with _open_source(settings, shows_board=True) as source:
        from adapters.camera.board import BoardDetector

        yield BoardDetector(source)


def write_board(path: Path) -> None:
    from adapters.storage.files import write_files

    with require_extra(*_EXTRA):
        from adapters.camera.board import PDF_SIGNATURE, render_board_pdf

    _check_output(path, ".pdf", PDF_SIGNATURE, "marker board")
    write_files({path: render_board_pdf()})


def check_image_path(path: Path) -> None:
    """Raise InputError unless `path` is vacant or holds an earlier camera image."""
    with require_extra(*_EXTRA):
        from adapters.camera.images import PNG_SIGNATURE

    _check_output(path, ".png", PNG_SIGNATURE, "camera image")


def write_image(path: Path, content: bytes) -> None:
    from adapters.storage.files import write_files

    check_image_path(path)
    write_files({path: content})


def check_table_path(path: Path) -> None:
    _check_output_name(path, ".csv")
    if path.exists():
        raise InputError(f"{path} exists already. Choose another --out.")


def write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    from adapters.storage.files import create_file, format_csv_rows

    create_file(path, format_csv_rows(rows).encode())


def _check_output(path: Path, suffix: str, signature: bytes, kind: str) -> None:
    from adapters.storage.files import check_replaceable

    _check_output_name(path, suffix)
    check_replaceable(path, signature, kind)


def _check_output_name(path: Path, suffix: str) -> None:
    if path.suffix.lower() != suffix:
        raise InputError(f"The output file must end in {suffix}, and {path} does not.")
    if blocker := next(
        (directory for directory in path.parents if directory.exists() and not directory.is_dir()), None
    ):
        raise InputError(f"Cannot write {path}, because {blocker} is not a directory.")


@contextmanager
def _open_source(settings: Settings, *, shows_board: bool = False) -> Iterator[CheckedSource]:
    camera = settings.nao.camera
    if not camera.source:
        raise InputError("Name the camera with --camera: an index such as 0, a device, a video file, or virtual.")
    with require_extra(*_EXTRA):
        from adapters.camera.capture import CheckedSource, open_capture

    with ExitStack() as stack:
        if camera.source == VIRTUAL_SOURCE:
            from adapters.camera.rendered_source import RenderedSource
            from adapters.nao.address import Address
            from adapters.nao.virtual.webcam import WebcamClient

            address = Address.parse("learner", settings.nao.learner)
            client = stack.enter_context(closing(WebcamClient(address, settings.nao.deadline)))
            yield CheckedSource(RenderedSource(client.read_scene, client.clock, shows_board=shows_board), camera)
        else:
            yield CheckedSource(stack.enter_context(open_capture(camera)), camera)
