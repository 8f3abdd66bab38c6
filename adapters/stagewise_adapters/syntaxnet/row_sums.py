"""Sums of table rows: the operation behind both the embeddings and the parser's first layer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stagewise_adapters.neural.batching import Indices


def sum_rows(table: Tensor, rows: Indices) -> Tensor:
    """`table[rows].sum(dim=1)`, without building the rows."""
    if torch.is_grad_enabled() and table.requires_grad:
        summed: Tensor = _SumRows.apply(table, rows)  # type: ignore[no-untyped-call]
        return summed
    return functional.embedding_bag(_tensor(rows, table), table.detach(), mode="sum")


class _SumRows(torch.autograd.Function):
    """The gradient is itself a sum of rows. On a CPU that is far quicker than torch's way."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Indices) -> Tensor:
        context.rows, context.size = rows, len(table)
        return sum_rows(table, rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        used = context.rows.ravel()
        # NumPy sorts 16-bit numbers in linear time.
        keys = used.astype(np.uint16) if context.size <= 2**16 else used
        users = np.argsort(keys, kind="stable") // context.rows.shape[1]
        counts = np.bincount(used, minlength=context.size)
        starts = _tensor(np.cumsum(counts) - counts, gradient)
        summed = functional.embedding_bag(
            _tensor(users, gradient), gradient.contiguous(), starts, mode="sum"
        )
        return summed, None


def _tensor(indices: Indices, beside: Tensor) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(indices)).to(beside.device)


def pad_rows(rows: Indices) -> Indices:
    """Adds rows of zeros up to one of eight sizes per doubling.

    The CPU's bfloat16 kernels are compiled for each new shape, which costs more than running them.
    """
    unit = 1 << max(3, len(rows).bit_length() - 4)
    missing = -len(rows) % unit
    if not missing:
        return rows
    return np.concatenate([rows, np.zeros((missing, *rows.shape[1:]), np.int64)])
