"""Run the uv command given as arguments, and print how many of pybullet's source files it has compiled."""

import subprocess
import sys
import time
from pathlib import Path

SOURCE_FILE_COUNT = 267  # of pybullet 3.2.7 on Linux
POLL_INTERVAL = 10  # s


def count_object_files(uv_executable: str, start_time: float) -> int:
    """The build logs no progress, so count the object files written to uv's cache since `start_time`."""
    cache_directory = Path(subprocess.check_output([uv_executable, "cache", "dir"], text=True).strip())
    pattern = f"sdists-*/**/pybullet/*/*/src/build/temp.*-{sys.implementation.cache_tag}/**/*.o"
    return sum(path.stat().st_mtime >= start_time for path in cache_directory.glob(pattern))


def main(command: list[str]) -> int:
    start_time = time.time()
    with subprocess.Popen([*command, "--no-progress"]) as process:
        while True:
            try:
                return process.wait(POLL_INTERVAL)
            except subprocess.TimeoutExpired:
                file_count = count_object_files(command[0], start_time)
                print(f"Compiling pybullet (once): {file_count} of about {SOURCE_FILE_COUNT} files", flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
