"""The training loop: seeded, resumable, and keeping the weights that did best on dev."""

import math
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from stagewise import InputError, StagewiseError
from stagewise_adapters.neural.checkpoints import TrainingState
from stagewise_adapters.neural.device import autocast, compute_dtype, return_free_memory
from stagewise_adapters.neural.optimizers import Schedule, WeightAverage, constant
from stagewise_adapters.neural.type_aliases import Precision, Progress

B = TypeVar("B")

CHECKPOINT_SECONDS = 30.0
# Checkpoints come further apart if writing them would take more than this share of the time.
CHECKPOINT_SHARE = 0.02
PROGRESS_SECONDS = 0.5


class Trainer:
    """A context in which to build, fit and save a model.

    Entering seeds torch. Leaving without an error removes the checkpoints.
    """

    def __init__(
        self,
        folder: Path,
        *,
        device: torch.device,
        precision: Precision = "auto",
        seed: int = 1,
        progress: Progress = lambda done, total, message: None,
    ) -> None:
        self.device, self.precision, self.progress = device, precision, progress
        self.seed = seed % 2**63
        self._folder = folder
        self._checkpoints = folder / "checkpoints"
        self._phase = 0
        # The updates that this phase has made, for a `loss` that streams its own data.
        self.step = 0

    def __enter__(self) -> Self:
        torch.manual_seed(self.seed)
        # Optimiser moments decay into denormal numbers, on which a CPU is many times slower.
        torch.set_flush_denormal(True)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        torch.set_flush_denormal(False)
        if error is None:
            shutil.rmtree(self._checkpoints, ignore_errors=True)
            # What a kill in the middle of saving the model left behind.
            for partial in self._folder.glob(".model.*"):
                partial.unlink()

    def fit(
        self,
        model: nn.Module,
        *,
        batches: Callable[[np.random.Generator], Sequence[B]],
        loss: Callable[[B], Tensor],
        score: Callable[[], float] | None,
        optimizer: Optimizer | Sequence[Optimizer],
        schedule: Schedule = constant,
        epochs: int | None = None,
        steps: int | None = None,
        clip: float | None = None,
        average: float | None = None,
        evaluations: int | None = None,
        metric: str = "score",
        label: str = "",
        epoch_name: str = "epoch",
        part: tuple[float, float] | None = None,
    ) -> list[tuple[int, float]]:
        """Trains for `epochs` or `steps`, whichever ends first. Each call is one phase.

        `batches` lists an epoch's batches, drawing only on its generator. `loss` runs under
        autocast and draws only on torch's generator. `score` is the dev score, higher being
        better; it is called after each epoch, or at most about `evaluations` times. `average` is
        the decay per update of a moving average that is scored and kept in place of the weights.
        `part` is where the phase starts and ends in the whole training, from 0 to 1, for progress.

        Leaves the model in eval mode with the best weights, or the last if there is no `score`.
        Returns the epoch and the score of each evaluation.
        """
        self._phase += 1
        per_epoch = len(batches(self._generator(0)))
        if not per_epoch:
            raise InputError("the training data has nothing to learn from")
        total = min(
            n for n in (steps, None if epochs is None else epochs * per_epoch) if n is not None
        )
        last_epoch = math.ceil(total / per_epoch)
        interval = math.ceil(last_epoch / evaluations) if evaluations else 1

        half = compute_dtype(self.device, self.precision) == torch.float16
        state = TrainingState(
            model,
            [optimizer] if isinstance(optimizer, Optimizer) else optimizer,
            torch.amp.GradScaler(self.device.type, enabled=half),
            WeightAverage(model, average) if average else None,
            self.device,
        )
        checkpoint = self._checkpoints / f"phase-{self._phase}.safetensors"
        state.resume(checkpoint)

        mean_loss = None

        def report() -> None:
            epoch = min(state.epoch + 1, last_epoch)
            message = f"{label} {epoch_name} {epoch}/{last_epoch}".strip()
            start, end = part or (0, total)
            done = start + (end - start) * state.step / total if part else state.step
            standing = _standing(mean_loss, metric, state.scores)
            self.progress(done, 1 if part else total, message + standing)

        reported = time.monotonic()
        save_at = reported + CHECKPOINT_SECONDS
        model.train()
        while state.step < total:
            epoch_batches, losses = batches(self._generator(state.epoch)), []
            for batch in epoch_batches[state.batch :][: total - state.step]:
                self.step = state.step
                with autocast(self.device, self.precision):
                    batch_loss = loss(batch)
                _update(state, batch_loss, schedule(state.step, total), clip)
                losses.append(batch_loss.detach())
                state.step, state.batch = state.step + 1, state.batch + 1
                ends_epoch = state.batch == len(epoch_batches) or state.step == total
                if state.average:
                    state.average.update(state.step, state.batch, ends_epoch=ends_epoch)
                if ends_epoch:
                    _check_finite(model)
                    mean_loss = torch.stack(losses).float().mean().item()
                    state.epoch, state.batch = state.epoch + 1, 0
                    if score and (state.step == total or state.epoch % interval == 0):
                        self._evaluate(state, score)
                # The last checkpoint keeps this phase from running again if a later one is killed.
                if time.monotonic() >= save_at or state.step == total:
                    save_at = _save(state, checkpoint)
                if time.monotonic() - reported >= PROGRESS_SECONDS:
                    report()
                    reported = time.monotonic()
        model.load_state_dict(state.best or _snapshot(state))
        model.zero_grad()
        model.eval()
        report()
        return state.scores

    def _generator(self, epoch: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self._phase, epoch])

    def _evaluate(self, state: TrainingState, score: Callable[[], float]) -> None:
        state.model.eval()
        with (
            state.average.applied() if state.average else nullcontext(),
            torch.no_grad(),
            autocast(self.device, self.precision),
        ):
            value = float(score())
        state.model.train()
        if all(value >= earlier for _, earlier in state.scores):
            state.best = _snapshot(state)
        state.scores.append((state.epoch, value))


def _save(state: TrainingState, checkpoint: Path) -> float:
    """Returns when the next checkpoint is due."""
    start = time.monotonic()
    state.save(checkpoint)
    return_free_memory()
    return start + max(CHECKPOINT_SECONDS, (time.monotonic() - start) / CHECKPOINT_SHARE)


def _standing(loss: float | None, metric: str, scores: Sequence[tuple[int, float]]) -> str:
    text = "" if loss is None else f", loss {loss:.3f}"
    if scores:
        text += f", dev {metric} {scores[-1][1]:.2f} (best {max(s for _, s in scores):.2f})"
    return text


def _update(state: TrainingState, loss: Tensor, rate_factor: float, clip: float | None) -> None:
    state.model.zero_grad()
    if not loss.requires_grad:
        return
    state.scaler.scale(loss.to(state.device)).backward()
    overflowed = False
    if clip:
        for optimizer in state.optimizers:
            state.scaler.unscale_(optimizer)
        dense = [p for p in state.model.parameters() if p.grad is not None and not p.grad.is_sparse]
        norm = nn.utils.clip_grad_norm_(dense, clip, foreach=True)
        # Clipping spreads an overflow to all gradients, and the scaler would skip only its source.
        overflowed = state.scaler.is_enabled() and not norm.isfinite()
    for optimizer in () if overflowed else state.optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * rate_factor
        state.scaler.step(optimizer)
    state.scaler.update()


def _snapshot(state: TrainingState) -> dict[str, Tensor]:
    weights = state.model.state_dict() | (state.average.weights if state.average else {})
    return {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}


def _check_finite(model: nn.Module) -> None:
    if not all(parameter.detach().sum().isfinite() for parameter in model.parameters()):
        raise StagewiseError("training diverged: the weights overflowed. Lower the learning rate.")
