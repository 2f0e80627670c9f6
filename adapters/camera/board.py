"""The ChArUco marker board: its print, its detection, and the camera parameters that follow from it."""

import io
from collections.abc import Sequence

import cv2
import numpy as np

from adapters.camera.capture import CheckedSource
from adapters.camera.images import GREEN, Annotation, Image, encode_annotated_png
from adapters.camera.lens import FROM_OPENCV, Lens
from application.camera.ports import BoardView, IntrinsicsFit, PoseFit
from application.settings.camera import SQUARE_MM, CameraSettings

BOARD_SQUARES = (7, 5)  # fits on A4 and on Letter
PDF_SIGNATURE = b"naocup camera board"
# The board's axes in the learner's frame, one per column: right and down as seen from the front, then backwards.
UPRIGHT_BOARD_AXES = np.array([[0.0, 0.0, -1.0], [1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
_BOARD = cv2.aruco.CharucoBoard(BOARD_SQUARES, 1.0, 0.75, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
_CORNERS = np.reshape(_BOARD.getChessboardCorners(), (-1, 3)) - (*np.divide(BOARD_SQUARES, 2), 0.0)  # from the centre
_PAGE_MM = (279.0, 210.0)  # the intersection of A4 and Letter, in landscape
_INTRINSICS_FLAGS = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3


def draw_board(square_pixels: int) -> Image:
    """Return the pattern as a grey image without a margin."""
    return _BOARD.generateImage((BOARD_SQUARES[0] * square_pixels, BOARD_SQUARES[1] * square_pixels))


def render_board_pdf() -> bytes:
    from matplotlib.figure import Figure  # imported here because it takes longer than tracking a short video

    figure = Figure(figsize=(_PAGE_MM[0] / 25.4, _PAGE_MM[1] / 25.4))
    width, height = (np.multiply(BOARD_SQUARES, SQUARE_MM) / _PAGE_MM).tolist()
    axes = figure.add_axes(((1 - width) / 2, (1 - height) / 2, width, height))
    axes.imshow(draw_board(240), cmap="gray", interpolation="none", aspect="auto")
    axes.set_axis_off()
    caption = f"TOP. Print at 100 %: a square measures {SQUARE_MM:g} mm."
    figure.text(0.5, 0.53 + height / 2, caption, horizontalalignment="center")
    figure.savefig(content := io.BytesIO(), format="pdf", metadata={"Creator": PDF_SIGNATURE.decode()})
    return content.getvalue()


class BoardDetector:
    """Implements `BoardCamera`."""

    def __init__(self, source: CheckedSource) -> None:
        self._source, self.size, self._detector = source, source.size, cv2.aruco.CharucoDetector(_BOARD)
        self._image, self._pixels = source.first_frame.image, np.empty((0, 2))

    def read_view(self) -> BoardView | None:
        if not (frame := self._source.read_frame()):
            return None
        pixels, indices, _, _ = self._detector.detectBoard(frame.image)
        corners = np.full((len(_CORNERS), 2), np.nan)
        if indices is not None and len(indices):
            corners[np.asarray(indices, np.int64).ravel()] = pixels.reshape(-1, 2)
        self._image, self._pixels = frame.image, corners[~np.isnan(corners[:, 0])]
        return BoardView(frame.stamp, corners)

    def draw_view(self) -> bytes:
        annotations = [Annotation(pixel, 2, GREEN) for pixel in self._pixels]
        return encode_annotated_png(self._image, annotations, f"{len(annotations)} of {len(_CORNERS)} corners")

    def fit_intrinsics(self, views: Sequence[BoardView]) -> IntrinsicsFit | None:
        points, pixels = zip(*map(_list_correspondences, views), strict=True)
        try:
            error, matrix, coefficients, rotations, _, deviations, _, _ = cv2.calibrateCameraExtended(
                points, pixels, self.size, np.eye(3), np.zeros(5), flags=_INTRINSICS_FLAGS
            )
        except cv2.error:
            return None
        x, y = matrix[:2, 2].astype(float).round(2).tolist()
        k1, k2 = coefficients.ravel()[:2].astype(float).round(5).tolist()
        cosines = np.abs([cv2.Rodrigues(rotation)[0][2, 2] for rotation in rotations]).clip(max=1)
        tilts_deg = tuple(np.degrees(np.arccos(cosines)).tolist())
        focal_length_std = float(deviations.ravel()[:2].max())  # with a fixed aspect ratio, one of the two is 0
        return IntrinsicsFit(round(float(matrix[0, 0]), 2), focal_length_std, (x, y), (k1, k2), tilts_deg, error)

    def fit_pose(self, view: BoardView, settings: CameraSettings) -> PoseFit:
        lens, (points, pixels) = Lens(settings, self.size), _list_correspondences(view)
        arguments = (points, pixels, lens.matrix, lens.coefficients)
        # A planar target has two poses with similar images. The refined one with the lower error is kept.
        _, rotations, translations, _ = cv2.solvePnPGeneric(*arguments, flags=cv2.SOLVEPNP_IPPE)
        fits = []
        for initial_pose in zip(rotations, translations, strict=True):
            rotation, translation = cv2.solvePnPRefineLM(*arguments, *initial_pose)
            matrix, offset = FROM_OPENCV @ cv2.Rodrigues(rotation)[0], FROM_OPENCV @ translation.ravel()
            error = np.sqrt(np.square(lens.project_points(points @ matrix.T + offset) - pixels).sum(axis=1).mean())
            axes = matrix @ UPRIGHT_BOARD_AXES.T
            fits.append(PoseFit(axes, -offset @ axes, float(error)))
        return min(fits, key=lambda fit: fit.error)


def _list_correspondences(view: BoardView) -> tuple[Image, Image]:
    """Return the detected corners on the board (N, 3), in squares, and in the image (N, 2)."""
    is_detected = ~np.isnan(view.corners[:, 0])
    return _CORNERS[is_detected].astype(np.float32), view.corners[is_detected].astype(np.float32)
