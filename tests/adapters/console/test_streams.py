import subprocess
import sys
from pathlib import Path


def test_closed_descriptors_are_not_reused_for_data_files(tmp_path):
    program = (
        "import os, sys; from adapters.console.streams import tolerate_closed_streams\n"
        "with tolerate_closed_streams(), open(sys.argv[1], 'w') as file:\n"
        "    print('text', flush=True); sys.stderr.flush(); os.write(1, b'noise'); file.write('data')"
    )
    command = ["sh", "-c", '"$@" >&- 2>&-', "sh", sys.executable, "-c", program, tmp_path / "data"]
    assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode == 0
    assert (tmp_path / "data").read_text() == "data"
