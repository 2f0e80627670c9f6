"""Writes frames as a GIF or an MP4."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np
from numpy.typing import NDArray

from domain.errors import InputError

VIDEO_TAG = "Written by naocup"  # the file comment by which `play` recognises a video that it may replace


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"--video must be a file name that ends in .gif or .mp4, got {path}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in an existing directory.")


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], frame_rate: float) -> None:
    """Encode `frames`, each (height, width, 3), at `frame_rate` Hz. An MP4 is streamed, in constant memory."""
    is_gif = path.suffix.lower() == ".gif"
    options: dict[str, Any] = (
        {"duration": 1000 / frame_rate, "loop": 0, "comment": VIDEO_TAG}
        if is_gif
        else {"fps": frame_rate, "macro_block_size": 2, "output_params": ["-metadata", f"comment={VIDEO_TAG}"]}
    )
    with imageio.get_writer(path, **options) as writer:
        for frame in frames:
            writer.append_data(frame)
