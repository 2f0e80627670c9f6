"""The policy types that `policy.pt` can store. Code that only selects actions takes a `domain.ports.Policy`."""

from domain.learning.policy import NetworkPolicy
from domain.primitives.policies import SearchedPolicy

AnyPolicy = NetworkPolicy | SearchedPolicy
