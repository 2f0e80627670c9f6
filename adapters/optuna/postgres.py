"""A study on a PostgreSQL server, with advisory locks that are released when their connection closes."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg  # noqa: F401  fail at import time, not when SQLAlchemy connects
import sqlalchemy

from domain.errors import InputError

_INVALID_URL_MESSAGE = (
    "--storage takes postgresql://USER@HOST:PORT/DATABASE. Put the password in PGPASSWORD or ~/.pgpass."
)
_DATABASE_LOCK_KEY = (0, -1)  # advisory lock key; trial numbers are never negative
# Both sides detect an unreachable peer within about a minute.
_CLIENT_OPTIONS = {"keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}
_SERVER_OPTIONS = {"tcp_keepalives_idle": 30, "tcp_keepalives_interval": 10, "tcp_user_timeout": 60_000}


class PostgresDatabase:
    """Implements `Database`. No message contains the URL, which may include a password."""

    def __init__(self, address: str, name: str, connect_timeout: int = 5) -> None:
        url, connect_args = _parse_url(address), {**_CLIENT_OPTIONS, "connect_timeout": connect_timeout}  # s
        self.name, self._study_key = name, zlib.crc32(name.encode()) - 2**31
        self.location = f"{name} at {url.host or 'the local server'}:{url.port or 5432}/{url.database or ''}"
        self.url = url.render_as_string(hide_password=False)
        self.engine_options: dict[str, Any] = {"connect_args": connect_args, "pool_pre_ping": True}
        self._engine = sqlalchemy.create_engine(
            url, connect_args=connect_args, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
        )
        self._connection: sqlalchemy.Connection | None = None

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Raise once the connection is lost, so that no trial is written after another process has locked it."""
        self._call_function("pg_advisory_lock", *_DATABASE_LOCK_KEY)
        try:
            yield
        finally:
            self._call_function("pg_advisory_unlock", *_DATABASE_LOCK_KEY)

    def try_lock(self, trial_number: int) -> bool:
        return bool(self._call_function("pg_try_advisory_lock", self._study_key, trial_number))

    def unlock_trial(self, trial_number: int) -> None:
        self._call_function("pg_advisory_unlock", self._study_key, trial_number)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _call_function(self, function: str, *arguments: object) -> object:
        if not self._connection:
            self._connection = self._engine.connect()
            for setting, value in _SERVER_OPTIONS.items():
                self._call_function("set_config", setting, str(value), False)
        return self._connection.scalar(sqlalchemy.select(getattr(sqlalchemy.func, function)(*arguments)))


def _parse_url(address: str) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(address)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise InputError(_INVALID_URL_MESSAGE) from None
    # With an unescaped @, part of the password would be parsed as the host, and printed.
    if url.get_backend_name() not in ("postgresql", "postgres") or address.count("@") > 1:
        raise InputError(_INVALID_URL_MESSAGE)
    return url.set(drivername="postgresql+psycopg")
