"""The composition root. Adapters are imported lazily, so that a command loads only those that it uses."""

from typing import TYPE_CHECKING

from entrypoints.wiring.backends import (
    create_backend,
    get_task_space,
    hardware,
    open_environment,
    open_rendered_task,
    open_simulated_game,
    open_simulated_teacher,
    open_simulated_world,
)
from entrypoints.wiring.display import (
    check_video_path,
    configure_logging,
    open_progress_bars,
    open_viewer,
    tolerate_closed_streams,
    write_images,
)
from entrypoints.wiring.files import (
    check_vacant,
    contains_evaluation_log,
    create_run,
    load_policy,
    open_episode_file,
    open_evaluation_log,
    open_run,
    read_episodes,
    read_recordings,
    read_settings,
)
from entrypoints.wiring.nao import (
    check_faults,
    connect_robots,
    gather_robot_facts,
    open_rest_session,
    open_virtual_nao,
    open_virtual_remote,
)
from entrypoints.wiring.plugin_loader import load_plugin
from entrypoints.wiring.pretrained_weights import load_networks
from entrypoints.wiring.reports import (
    create_visual_model,
    is_run,
    list_runs,
    open_archive,
)
from entrypoints.wiring.stable_baselines import create_vec_env

if TYPE_CHECKING:
    from adapters.storage.episode_files import EpisodeFile
    from adapters.storage.run_archive import RunArchive
    from adapters.storage.run_directory import RunDirectory

__all__ = [
    "EpisodeFile",
    "RunArchive",
    "RunDirectory",
    "check_faults",
    "check_vacant",
    "check_video_path",
    "configure_logging",
    "connect_robots",
    "contains_evaluation_log",
    "create_backend",
    "create_run",
    "create_vec_env",
    "create_visual_model",
    "gather_robot_facts",
    "get_task_space",
    "hardware",
    "is_run",
    "list_runs",
    "load_networks",
    "load_plugin",
    "load_policy",
    "open_archive",
    "open_environment",
    "open_episode_file",
    "open_evaluation_log",
    "open_progress_bars",
    "open_rendered_task",
    "open_rest_session",
    "open_run",
    "open_simulated_game",
    "open_simulated_teacher",
    "open_simulated_world",
    "open_viewer",
    "open_virtual_nao",
    "open_virtual_remote",
    "read_episodes",
    "read_recordings",
    "read_settings",
    "tolerate_closed_streams",
    "write_images",
]
