"""The policy types of policy search, and their deserialization."""

from typing import Any

from domain.primitives.local_models import ControlSearch, LocalModels
from domain.primitives.movement import Movement
from domain.primitives.search import Search
from domain.primitives.settings import SearchSettings

SearchedPolicy = Movement | LocalModels


def load_searched_policy(state: dict[str, Any]) -> SearchedPolicy:
    return (LocalModels if "centres" in state else Movement).from_state(state)


def create_search(policy: SearchedPolicy, settings: SearchSettings) -> Search | ControlSearch:
    return Search(settings, policy) if isinstance(policy, Movement) else ControlSearch(settings, policy)
