"""The backend and the settings on which the web UI runs a job."""

import attrs

from application.settings.layers import collect_choices, merge_tables, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.tables import drop_keys, flatten_table
from application.settings.usage import explain_unused_key


@attrs.frozen
class ExecutionTarget:
    """Holds the contents of the settings files, so two targets are equal only if they give the same settings."""

    origin: str = "simulated"
    layers: tuple[Table, ...] = ()  # lowest priority first
    learner: str = ""
    observer: str = ""
    is_unattended: bool = False  # from the command line; a settings file cannot enable it

    @property
    def has_robots(self) -> bool:
        return self.origin != "simulated"

    @property
    def uses_camera(self) -> bool:
        return bool(flatten_table(merge_tables(self.layers)).get("nao.camera.source"))

    @property
    def addresses(self) -> dict[str, str]:
        """The address of each robot in use, by role."""
        addresses = {"learner": self.learner, "observer": "" if self.uses_camera else self.observer}
        return {role: address for role, address in addresses.items() if address}

    def build_layers(self) -> list[Table]:
        return [*self.layers, self.build_backend_table()]

    def build_backend_table(self) -> Table:
        """Return the backend's layer. It overrides a settings file's robot addresses and `nao.unattended`."""
        if not self.has_robots:
            return {"backend": "sim"}
        addresses = {"learner": "", "observer": "", **self.addresses}
        return {"backend": "nao", "nao": {**addresses, "unattended": self.is_unattended}}

    def build_evaluation_changes(self, run_settings: Settings) -> Table:
        """Return the settings changes that apply to evaluating a trained policy on this target's robots."""
        choices, settings = collect_choices(*self.build_layers()), self.resolve_settings()
        robot_settings = attrs.evolve(run_settings, backend=settings.backend)
        unused_keys = {key for key in flatten_table(choices) if explain_unused_key(key, robot_settings, "play")}
        changes = drop_keys(choices, {"preset", "seed", "rig_name", *unused_keys})
        is_rig_named = "rig_name" in choices or settings.rig_name != run_settings.rig_name
        return changes | ({"rig_name": settings.rig_name} if is_rig_named else {})

    def resolve_settings(self, *layers: Table) -> Settings:
        return resolve(*self.build_layers(), *layers)

    def switch_to_simulator(self) -> ExecutionTarget:
        return ExecutionTarget(layers=self.layers)
