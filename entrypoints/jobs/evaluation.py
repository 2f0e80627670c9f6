"""Python API: evaluate a policy."""

from pathlib import Path

from application.evaluation import Evaluation
from application.evaluation_plan import PlayablePolicy
from application.external_policy import ActionFunction, ExternalPolicy, validate_policy
from application.playback_settings import resolve_playback_settings, revise_playback_settings
from application.plugins.validation import validate_game_functions
from application.run_evaluation import EvaluationRequest, evaluate_run
from application.settings.presets import Table
from application.settings.schema import Settings
from application.training.agent import AgentFactory, AgentInputs
from domain.errors import InputError
from entrypoints import wiring
from entrypoints.jobs.session import Session
from entrypoints.wiring.policies import load_model_policy, read_policy_file
from entrypoints.wiring.primitives import load_any_policy

type PolicyArgument = Path | str | ActionFunction | None  # an ONNX file or a callable, in place of a run's policy


def evaluate(
    run: Path | None = None,
    *changes: Table,
    policy: PolicyArgument = None,
    agent_factory: AgentFactory | None = None,
    episodes: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    session: Session | None = None,
) -> Evaluation:
    """Score the policy of `run`, or else `policy`, under the settings of `run` with `changes`.

    Without `run`, `changes` apply to the default settings. A run of a custom agent needs its `agent_factory`.
    Episode i is reset with `seed + i`. On a physical backend, `out` is the directory of the evaluation log.
    """
    session = session or Session()
    loaded, settings = load_policy_and_settings(
        run, *changes, policy=policy, agent_factory=agent_factory, allow_robots=True
    )
    return evaluate_run(
        EvaluationRequest(get_policy_source(run, policy), episodes, seed, out),
        loaded,
        settings,
        wiring.create_backend(settings, session.channel),
        (lambda: wiring.open_archive(run)) if run and policy is None else None,
        wiring.open_evaluation_log,
        session.progress,
        session.stop,
    )


def get_policy_source(run: Path | None, policy: PolicyArgument) -> Path | None:
    """Return the run directory or the model file that holds the policy, or None for a callable."""
    if policy is None and run:
        return run if run.is_dir() else run.parent
    return Path(policy) if isinstance(policy, str | Path) else None


def load_policy_and_settings(
    run: Path | None,
    *changes: Table,
    policy: PolicyArgument = None,
    agent_factory: AgentFactory | None = None,
    allow_robots: bool = False,
    allow_seed: bool = False,
    needs_plugin: bool = True,
) -> tuple[PlayablePolicy, Settings]:
    """Load the policy of `run`, or validate `policy`, and return it with the settings for playing it.

    Without `needs_plugin`, the settings may lack the code of their plugin, and then cannot play the game.
    """
    options = {"allow_robots": allow_robots, "allow_seed": allow_seed}
    if policy is not None and agent_factory:
        raise InputError("agent_factory loads the policy of a run, so it has no effect together with policy.")
    if run is None:
        if policy is None:
            raise InputError("Name a run directory, or an ONNX model with --policy FILE.onnx.")
        settings = resolve_playback_settings(changes, **options)
    elif policy is None and agent_factory is None:
        own_policy, stored = load_any_policy(run)
        settings = revise_playback_settings(run, own_policy, stored, changes, wiring.get_task_space, **options)
        if needs_plugin:
            validate_game_functions(settings)
        return own_policy, settings
    else:
        state, stored = read_policy_file(run)
        settings = revise_playback_settings(run, None, stored, changes, wiring.get_task_space, **options)
    validate_game_functions(settings)
    task_space = wiring.get_task_space(settings.env) if settings.env else None
    if agent_factory:
        agent = agent_factory(AgentInputs(settings, task_space))
        external = ExternalPolicy.from_callable(agent.load_policy(state), is_normalized=True)
    elif isinstance(policy, str | Path):
        external = load_model_policy(Path(policy))
    elif callable(policy):
        external = ExternalPolicy.from_callable(policy)
    else:
        raise InputError(f"policy must be a callable or the path of an ONNX file, not {type(policy).__name__}.")
    return validate_policy(external, settings, task_space), settings
