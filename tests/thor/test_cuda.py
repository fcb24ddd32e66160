"""The learner on a CUDA device."""

import torch
from tests.thor.conftest import requires_cuda
from tests.thor.test_learner import branching, gradient, plain_gradient

pytestmark = requires_cuda


def test_float32_gradient_matches_plain_passes(learner, model):
    actual = gradient(learner(settings={"device": "cuda"}), branching(), 4096)
    torch.testing.assert_close(actual, plain_gradient(model, branching()), atol=1e-4, rtol=1e-2, check_device=False)
