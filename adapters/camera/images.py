"""Frames, and their encoding as annotated PNG images."""

import struct
import zlib
from collections.abc import Sequence
from typing import Protocol

import attrs
import cv2
import numpy as np

from domain.arrays import Floats

Image = cv2.typing.MatLike  # (height, width, 3) uint8 BGR
PNG_SIGNATURE = b"Software\0naocup camera"
GREEN, AMBER = (60, 255, 60), (0, 200, 255)
GAMMA = 2.2
TO_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)  # lookup table from pixel values to intensity
_PNG_HEADER_SIZE = 33  # bytes of the magic number and the IHDR chunk


@attrs.frozen(eq=False)
class Frame:
    image: Image
    stamp: float  # s on the source's clock, at capture


class FrameSource(Protocol):
    @property
    def poll_interval(self) -> float:
        """Seconds between reads that give the real-time rate. 0 if `read_frame` blocks until the next frame."""

    def read_frame(self) -> Frame | None:
        """Return None at the end of a video."""


@attrs.frozen(eq=False)
class Annotation:
    center: Floats  # (2,) pixels
    radius: float  # pixels
    color: tuple[int, int, int]
    label: str = ""


def encode_annotated_png(image: Image, annotations: Sequence[Annotation], caption: str) -> bytes:
    canvas = image.copy()
    for annotation in annotations:
        (x, y), radius = annotation.center.round().astype(int).tolist(), round(annotation.radius) + 2
        cv2.circle(canvas, (x, y), radius, annotation.color, 1, cv2.LINE_AA)
        if annotation.label:
            _draw_label(canvas, annotation.label, (x - radius, y - radius - 6), annotation.color)
    _draw_label(canvas, caption, (6, len(canvas) - 8), (255, 255, 255))
    content, chunk = cv2.imencode(".png", canvas)[1].tobytes(), b"tEXt" + PNG_SIGNATURE
    signature_chunk = struct.pack(">I", len(PNG_SIGNATURE)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return content[:_PNG_HEADER_SIZE] + signature_chunk + content[_PNG_HEADER_SIZE:]


def _draw_label(canvas: Image, text: str, origin: tuple[int, int], color: tuple[int, int, int]) -> None:
    (width, height), baseline = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    x, y = max(min(origin[0], canvas.shape[1] - width), 0), max(origin[1], height)
    cv2.rectangle(canvas, (x - 2, y - height - 2), (x + width + 2, y + baseline), (0, 0, 0), cv2.FILLED)
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, color, 1, cv2.LINE_AA)
