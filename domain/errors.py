"""Exceptions that are reported to the user as a message instead of a traceback."""


class NaocupError(Exception):
    """Base class. The message states the problem, its location and the remedy."""


class InputError(NaocupError):
    """A flag, setting or file is invalid. No state was modified."""


class RunError(NaocupError):
    """An operation failed at run time despite valid input."""


class DivergedError(RunError):
    """The learner produced a non-finite value."""


class WorkerDiedError(RunError):
    """A worker process exited before completing its task."""


class EpisodeCutError(RunError):
    """A safety rule aborted an episode, which counts as neither a success nor a failure."""


class OverheatedError(EpisodeCutError):
    """A joint exceeded its temperature limit. Episodes can resume after it has cooled."""


class BlockedError(EpisodeCutError):
    """A joint did not reach its commanded angle."""


class LinkError(EpisodeCutError):
    """A robot is unreachable or a call to it timed out."""


class StoppedError(NaocupError):
    """The user requested a stop."""
