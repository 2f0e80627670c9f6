import pytest
import torch

from domain.learning.networks import create_regularizer


@pytest.mark.parametrize("shape", [(1, 5, 7), (3, 5, 7), (2, 1, 4), (2, 4, 1)])
def test_layer_normalisation_equals_torchs(rng, shape):
    hidden, slopes = (torch.tensor(rng.normal(3, 2, shape), requires_grad=True) for _ in range(2))
    ours, theirs = create_regularizer(0, True, rng)(hidden), torch.layer_norm(hidden.mT, shape[1:2]).mT
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(outputs, hidden, slopes) for outputs in (ours, theirs)))
