"""A study stored in an Optuna relational database."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import attrs
import optuna
import sqlalchemy.exc
from optuna.trial import FrozenTrial, TrialState

from adapters.optuna import sampling
from adapters.optuna.database import Database
from application.tuning.space import Point, Space
from application.tuning.trial import FAILED, UNFINISHED, Trial, select_search_trials
from domain.errors import InputError, RunError

_RECORD_KEY = "naocup"  # user attribute that holds the study's definition, or a trial's record
_IDENTITY_KEY = "naocup identity"
_STATES = {optuna_state: state for state, optuna_state in sampling.STATES.items()}


class OptunaStudy:
    """Implements `Study`.

    Optuna's heartbeats and pruners are not used: both decide and act in separate transactions, so a kill between them
    loses the decision. Instead, a trial's lock is released when its process dies, and another process resumes it.
    """

    def __init__(self, database: Database, space: Space) -> None:
        self.location, self._database, self._space = database.location, database, space
        self._locked_numbers: set[int] = set()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with self.acquire_lock():  # two processes must not both create the tables
            self._storage = optuna.storages.RDBStorage(database.url, database.engine_options)
            # `load_if_exists` relies on a unique index, which a kill during table creation can leave missing.
            if database.name not in optuna.get_all_study_names(self._storage):
                optuna.create_study(storage=self._storage, study_name=database.name, direction="maximize")
            self._study = optuna.load_study(study_name=database.name, storage=self._storage)
            self._id = self._storage.get_study_id_from_name(database.name)
            if _IDENTITY_KEY not in self._study.user_attrs:
                if self._study.trials:
                    raise InputError(f"The study {self.location} was not created by naocup. Choose another --out.")
                self._study.set_user_attr(_IDENTITY_KEY, uuid.uuid4().hex[:8])
            self.identity: str = self._study.user_attrs[_IDENTITY_KEY]

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        with _translate_errors(self._database), self._database.acquire_lock():
            yield

    def get_definition(self) -> dict[str, Any] | None:
        return self._study.user_attrs.get(_RECORD_KEY)

    def set_definition(self, definition: Mapping[str, Any]) -> None:
        self._study.set_user_attr(_RECORD_KEY, definition)

    def get_trials(self) -> list[Trial]:
        return [_convert_trial(frozen) for frozen in self._study.get_trials(deepcopy=False)]

    def add_trial(self, point: Point, final_of: int | None = None) -> Trial:
        record = {_RECORD_KEY: {"point": point, "final_of": final_of}}
        self._study.add_trial(
            sampling.create_frozen_trial(point, self._space, state=TrialState.RUNNING, user_attrs=record)
        )
        return self.get_trials()[-1]

    def save_trial(self, trial: Trial) -> None:
        """Write the state last, so that a finished trial always has a complete record."""
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)
        record = attrs.asdict(trial)
        del record["number"], record["state"]
        self._storage.set_trial_user_attr(trial_id, _RECORD_KEY, record)
        if trial.state != UNFINISHED:
            values = None if trial.state == FAILED else [trial.score]
            self._storage.set_trial_state_values(trial_id, sampling.STATES[trial.state], values)

    def lock_trial(self, trial: Trial) -> bool:
        if trial.number in self._locked_numbers or not self._database.try_lock(trial.number):
            return False
        self._locked_numbers.add(trial.number)
        return True

    def unlock_trial(self, trial: Trial) -> None:
        self._locked_numbers.remove(trial.number)
        self._database.unlock_trial(trial.number)

    def suggest_points(self, seed: int) -> Iterator[Point]:
        yield from sampling.suggest_points(select_search_trials(self.get_trials()), self._space, seed)

    def compute_importance(self) -> dict[str, float]:
        return sampling.compute_importance(select_search_trials(self.get_trials()), self._space)

    def close(self) -> None:
        self._storage.engine.dispose()


@contextmanager
def open_study(database: Database, space: Space) -> Iterator[OptunaStudy]:
    with closing(database), closing(OptunaStudy(database, space)) as study:
        yield study


@contextmanager
def _translate_errors(database: Database) -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause: BaseException = error
        while cause.__cause__:  # the driver's message, without the SQL statement
            cause = cause.__cause__
        reason = " ".join(str(cause).split()).rstrip(".")
        raise RunError(f"Cannot use the study {database.location}: {reason}.") from None


def _convert_trial(frozen: FrozenTrial) -> Trial:
    state = _STATES[frozen.state]
    trial = Trial(frozen.number, state=state, **frozen.user_attrs[_RECORD_KEY])
    return trial if state == FAILED else attrs.evolve(trial, reason="")  # killed before FAILED was stored
