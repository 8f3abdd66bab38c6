import itertools
import sys

import pytest

from stagewise import StagewiseError, StagewiseWarning
from stagewise.runtime.workers.memory import peak_memory_mb, reset_peak_memory

pytestmark = pytest.mark.slow


class Killed(BaseException):
    pass


def fit(
    folder, *, optimizer="adamw", rate=0.05, phases=1, die_at=None, scores=None, seed=1, **loop
):
    """Returns the final weights, the number of updates made, and the weights that dev saw."""
    import torch

    from stagewise_adapters.neural import training
    from stagewise_adapters.neural.dropout import dropout
    from stagewise_adapters.neural.optimizers import make_optimizer, warmup_linear

    calls, seen = itertools.count(), []
    inputs = torch.linspace(-1, 1, 48).view(12, 4)
    with training.Trainer(folder, device=torch.device("cpu"), seed=seed) as trainer:
        model = torch.nn.Linear(4, 1)

        def loss(rows):
            if next(calls) == die_at:
                raise Killed
            return (model(dropout(inputs[rows], 0.3, model.training)).float() - 1).square().mean()

        def score():
            seen.append(model.weight.clone())
            return scores[len(seen) - 1] if scores else -(model(inputs) - 1).abs().sum().item()

        for _ in range(phases):
            torch.nn.init.normal_(model.bias)
            trainer.fit(
                model,
                batches=lambda rng: list(rng.permutation(12).reshape(4, 3)),
                loss=loss,
                optimizer=make_optimizer(optimizer, model.parameters(), rate),
                **{"epochs": 4, "score": score, "schedule": warmup_linear(0.2), **loop},
            )
    return model.weight, next(calls), seen


@pytest.mark.parametrize("optimizer", ["adamw", "adadelta", "sgd"])
@pytest.mark.parametrize("die_at", [4, 10, 16, 27])
def test_resuming_ends_where_an_unbroken_run_does(tmp_path, monkeypatch, optimizer, die_at):
    import torch

    from stagewise_adapters.neural import training

    options = {"optimizer": optimizer, "phases": 2, "average": 0.9, "clip": 1.0}
    unbroken, _, _ = fit(tmp_path / "unbroken", **options)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(training, "CHECKPOINT_SECONDS", 0)
        patch.setattr(training, "CHECKPOINT_SHARE", float("inf"))
        fit(tmp_path / "killed", die_at=die_at, **options)
    resumed, updates, _ = fit(tmp_path / "killed", **options)
    assert torch.equal(resumed, unbroken)
    assert updates == 32 - die_at
    assert list((tmp_path / "killed").iterdir()) == []


def test_a_corrupt_checkpoint_starts_training_again(tmp_path):
    import torch

    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "phase-1.safetensors").write_bytes(b"nonsense")
    with pytest.warns(StagewiseWarning, match="training starts again"):
        weights, _, _ = fit(tmp_path)
    assert torch.equal(weights, fit(tmp_path)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset the peak")
def test_a_checkpoint_is_not_copied_in_memory(tmp_path):
    import torch

    from stagewise_adapters.neural.checkpoints import TrainingState

    model = torch.nn.ParameterList(torch.ones(10_000_000) for _ in range(2))
    model.append(model[0])
    cpu = torch.device("cpu")
    state = TrainingState(model, [], torch.amp.GradScaler("cpu", enabled=False), None, cpu)
    reset_peak_memory()
    before = peak_memory_mb()
    state.save(tmp_path / "checkpoint")
    # Of its 120 MB, only the 40 that are shared need a copy.
    assert peak_memory_mb() - before < 100
    assert (tmp_path / "checkpoint").stat().st_size > 120e6


def test_a_checkpoint_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "checkpoints" / "phase-1.draft").mkdir(parents=True)
    with pytest.raises(StagewiseError, match=r"cannot write .*phase-1\.safetensors"):
        fit(tmp_path)


@pytest.mark.parametrize("average", [None, 0.9])
def test_the_best_epoch_is_kept(tmp_path, average):
    import torch

    weights, _, seen = fit(tmp_path, scores=[1, 3, 2, 0], average=average)
    assert [torch.equal(weights, epoch) for epoch in seen] == [False, True, False, False]


def test_without_dev_the_last_epoch_is_kept(tmp_path):
    import torch

    assert torch.equal(fit(tmp_path, score=None)[0], fit(tmp_path)[2][-1])


def test_the_seed_decides(tmp_path):
    import torch

    assert not torch.equal(fit(tmp_path, seed=1)[0], fit(tmp_path, seed=-1)[0])


@pytest.mark.parametrize(
    ("limits", "updates", "looks"),
    [({"steps": 6}, 6, 2), ({"steps": 99}, 16, 4), ({"epochs": 9, "evaluations": 2}, 36, 2)],
)
def test_the_nearer_limit_ends_training(tmp_path, limits, updates, looks):
    _, made, seen = fit(tmp_path, **limits)
    assert (made, len(seen)) == (updates, looks)


def test_divergence_is_an_error_and_not_a_model(tmp_path):
    with pytest.raises(StagewiseError, match="Lower the learning rate"):
        fit(tmp_path, optimizer="sgd", rate=1e20)


def test_schedules():
    from stagewise_adapters.neural.optimizers import exponential, warmup_linear

    assert [warmup_linear(0.5)(step, 4) for step in range(4)] == [0.5, 1, 1, 0.5]
    assert exponential(0.75, 5000)(10_000, 50_000) == 0.75**2


@pytest.mark.parametrize("spoilt", [0, 1])
def test_an_overflow_in_float16_skips_the_step_of_every_optimizer(spoilt):
    import torch

    from stagewise_adapters.neural.checkpoints import TrainingState
    from stagewise_adapters.neural.training import _update

    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    before = [weights.tolist() for weights in model.parameters()]
    model[spoilt].weight.register_hook(lambda gradient: gradient * torch.nan)
    optimizers = [torch.optim.AdamW(layer.parameters()) for layer in model]
    scaler = torch.amp.GradScaler("cpu", init_scale=8)
    state = TrainingState(model, optimizers, scaler, None, torch.device("cpu"))
    _update(state, model(torch.ones(2)).sum(), rate_factor=1, clip=2)
    assert [weights.tolist() for weights in model.parameters()] == before
    assert scaler.get_scale() == 4
