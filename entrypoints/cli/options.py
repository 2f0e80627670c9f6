"""Flags that several commands share."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import attrs
from cyclopts import Parameter, validators

from application.settings.layers import (
    check_backend_trusted,
    check_module_trusted,
    is_snapshot,
    merge_tables,
    nest_value,
    parse_assignment,
    resolve,
)
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.usage import Operation, check_keys_used, list_stated_keys
from entrypoints import wiring

Count = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1_000_000))]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**31))]
Texts = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]  # a flag that can be repeated

_ATTENDED_LAYER = nest_value("nao.unattended", False)  # overrides a stored run's value, which must be requested again


@Parameter(name="*", group="Shared options")
@attrs.frozen
class Options:
    config: Annotated[tuple[Path, ...], Parameter(help="A TOML file of settings.", consume_multiple=False)] = ()
    set: Annotated[
        tuple[str, ...], Parameter(help="KEY=VALUE; overrides files. Repeatable.", consume_multiple=False)
    ] = ()
    env: Annotated[str | None, Parameter(help="The id of a Gymnasium task. It implies --backend gym.")] = None
    plugin: Annotated[
        str | None, Parameter(help="A module or .py file with your own reward, features, loss terms or callbacks.")
    ] = None
    learner: Annotated[str | None, Parameter(help="HOST[:PORT] of the NAO that holds the cup.")] = None
    observer: Annotated[str | None, Parameter(help="HOST[:PORT] of the NAO that watches the ball.")] = None
    camera: Annotated[
        str | None, Parameter(help="A webcam in place of --observer: an index, a device, a video file, or virtual.")
    ] = None
    unattended: Annotated[bool, Parameter(help="On robots, automatic checks replace the operator's answers.")] = False
    json: Annotated[bool, Parameter(help="Print the result as JSON.")] = False
    debug: Annotated[bool, Parameter(help="Show the traceback of an error.")] = False

    def build_layers(self, flags: Mapping[str, object]) -> list[Table]:
        """Return the settings layers, lowest priority first: files, `--plugin`, `--set`, then flags.

        `flags` maps settings keys to the command's own flags; None means not given. A command that can open a backend
        must include the key "backend", so that a file alone cannot name a module to import.
        """
        files, arguments = list(self._read_files()), self._parse_arguments(flags)
        if "backend" in flags and "backend" not in merge_tables(arguments):
            check_backend_trusted(merge_tables(files).get("backend"))
        return [_ATTENDED_LAYER, *files, *filter(None, [self.load_plugin()]), *arguments]

    def load_plugin(self) -> Table:
        """Import `--plugin` and return its settings layer, which is empty without the flag."""
        return {} if self.plugin is None else wiring.load_plugin(self.plugin)

    def resolve_settings(self, flags: Mapping[str, object], operation: Operation) -> Settings:
        """Return the settings of a new run or recording. Reject a `--set` or flag that `operation` does not use."""
        settings = resolve(*self.build_layers(flags))
        check_keys_used(list_stated_keys(self._parse_arguments(flags)), settings, operation)
        return settings

    def _read_files(self) -> Iterator[Table]:
        for table in map(wiring.read_settings, self.config):
            yield table
            if is_snapshot(table):
                if self.env is None:
                    check_module_trusted(str(table["env"]))
                yield _ATTENDED_LAYER

    def _parse_arguments(self, flags: Mapping[str, object]) -> list[Table]:
        robot_flags = {
            "nao.learner": self.learner,
            "nao.observer": self.observer,
            "nao.camera.source": self.camera,
            "nao.unattended": self.unattended or None,
        }
        return [
            *map(parse_assignment, self.set),
            *(
                nest_value(key, value)
                for key, value in {**robot_flags, "env": self.env, **flags}.items()
                if value is not None
            ),
        ]

    def print_result(self, result: Mapping[str, object], text: str) -> None:
        print(json.dumps(result, default=str) if self.json else text)


NO_OPTIONS = Options()
