"""Reads single keys from a terminal, or one key per line from a pipe."""

import os
import select
import termios
import threading
import tty
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from application.stop import Stop

_STDIN_DESCRIPTOR = 0
_STOP_KEYS = " q\x1b\x1a\x1c"  # the last three are Escape, Ctrl-Z and Ctrl-backslash
_POLL_INTERVAL = 0.1  # s


class Keyboard:
    """Implements `Keys`. Space, q and Escape request a stop at any time."""

    def __init__(self, stop: Stop, *, is_terminal: bool) -> None:
        self._stop, self._is_terminal = stop, is_terminal
        self._keys: deque[str] = deque()
        self._enter_pressed = False
        self._unfinished_line = ""

    def read_key(self) -> str | None:
        return self._keys.popleft() if self._keys else None

    def was_enter_pressed(self) -> bool:
        return self._enter_pressed

    def clear_input(self) -> None:
        """Discard pending terminal input. Piped input is kept, because it holds scripted answers."""
        self._enter_pressed = False
        if self._is_terminal:
            self._keys.clear()

    def read_input(self, closed: threading.Event) -> None:
        with suppress(OSError):  # standard input may be closed
            while not closed.is_set():
                if select.select([_STDIN_DESCRIPTOR], [], [], _POLL_INTERVAL)[0]:
                    if not (text := os.read(_STDIN_DESCRIPTOR, 1024)):
                        return
                    self._handle_input(text.decode(errors="ignore").lower())

    def _handle_input(self, text: str) -> None:
        if not self._is_terminal:
            *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
            text = "".join(line.strip()[:1] or "\n" for line in lines)
        for key in text:
            if key in _STOP_KEYS:
                self._stop.request()
            elif key in "\r\n":
                self._enter_pressed = True
            else:
                self._keys.append(key)


@contextmanager
def open_keyboard(stop: Stop) -> Iterator[Keyboard]:
    is_terminal, closed = os.isatty(_STDIN_DESCRIPTOR), threading.Event()
    keys = Keyboard(stop, is_terminal=is_terminal)
    with ExitStack() as stack:
        if not is_terminal or _is_in_foreground():  # a background job that reads its terminal receives SIGTTIN
            if is_terminal:
                stack.callback(_restore_terminal_mode, termios.tcgetattr(_STDIN_DESCRIPTOR))
                _enable_cbreak_mode()
            threading.Thread(target=keys.read_input, args=(closed,), name="keyboard", daemon=True).start()
            stack.callback(closed.set)
        yield keys


def _enable_cbreak_mode() -> None:
    """Read unbuffered keys, and disable SIGTSTP and SIGQUIT from the keyboard, which would leave the motors on."""
    tty.setcbreak(_STDIN_DESCRIPTOR)
    mode = termios.tcgetattr(_STDIN_DESCRIPTOR)
    mode[tty.CC][termios.VSUSP] = mode[tty.CC][termios.VQUIT] = b"\0"
    termios.tcsetattr(_STDIN_DESCRIPTOR, termios.TCSANOW, mode)


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(_STDIN_DESCRIPTOR) == os.getpgrp()
    except OSError:  # not this process's controlling terminal, so nothing suspends it
        return True


def _restore_terminal_mode(mode: termios._AttrReturn) -> None:
    with suppress(termios.error):  # the terminal may have hung up
        termios.tcsetattr(_STDIN_DESCRIPTOR, termios.TCSAFLUSH, mode)
