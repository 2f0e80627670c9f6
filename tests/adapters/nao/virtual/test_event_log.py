import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from adapters.nao.virtual.event_log import EventLog, open_log_file
from domain.errors import InputError


def append_event(path, text):
    with open_log_file(path) as file:
        EventLog(SimpleNamespace(now=lambda: 1.5), file, print).log_event("fault", text)


def test_log_is_continued_on_a_new_line_after_a_truncated_one(tmp_path):
    append_event(path := tmp_path / "nao.jsonl", "first")
    append_event(path, "second")
    os.truncate(path, path.stat().st_size - 5)
    append_event(path, "third")
    assert [json.loads(line)["text"] for line in path.read_text().splitlines()[::2]] == ["first", "third"]


@pytest.mark.parametrize("content", [b"episode,time\n", b'{"event": "started"}\n', b"\x80\x02"])
def test_foreign_file_is_refused_and_unchanged(tmp_path, content):
    (path := tmp_path / "data").write_bytes(content)
    with pytest.raises(InputError, match="not a virtual NAO log"):
        append_event(path, "hot")
    assert path.read_bytes() == content


def test_second_writer_is_refused_unless_the_path_is_a_device(tmp_path):
    with open_log_file(path := tmp_path / "nao.jsonl"), pytest.raises(InputError, match="in use"):
        append_event(path, "hot")
    with open_log_file(Path(os.devnull)):
        append_event(Path(os.devnull), "hot")


@pytest.mark.parametrize("name", [".", "missing/nao.jsonl"])
def test_unwritable_path_raises_input_error(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write --log"):
        append_event(tmp_path / name, "hot")
