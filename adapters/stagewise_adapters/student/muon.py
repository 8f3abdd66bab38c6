"""Muon (Jordan et al., 2024): each matrix moves along its momentum, made nearly orthogonal.

torch's own always computes in bfloat16, which is very slow where the processor has to emulate it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# A Newton-Schulz step turns each singular value s into a s + b s³ + c s⁵, which tends to about 1.
_COEFFICIENTS, _STEPS = (3.4445, -4.7750, 2.0315), 5
# The root mean square of AdamW's usual update. With it, one learning rate suits both.
_UPDATE_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: Iterable[Tensor], rate: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": weight_decay})
        # Small gradients would vanish in float16.
        self._dtype = torch.float32 if dtype == torch.float16 else dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM).to(self._dtype))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(update, alpha=-group["lr"] * _UPDATE_SIZE * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_STEPS):
        square = matrix @ matrix.T
        polynomial = torch.addmm(square, square, square, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix
