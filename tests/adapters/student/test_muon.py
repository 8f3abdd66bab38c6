import pytest


@pytest.mark.parametrize("shape", [(48, 16), (16, 48)])
def test_an_update_is_that_of_torchs_own_muon(shape):
    import torch

    from stagewise_adapters.student.muon import Muon

    torch.manual_seed(1)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimizers = [
        Muon([ours], 0.1, 0.1, torch.float32),
        torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    # torch's rounds to bfloat16.
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
