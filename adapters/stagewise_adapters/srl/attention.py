"""Multi-head self-attention, and the two ways in which syntax enters it.

Queries, keys and values are [batch, heads, words, head size].
"""

import torch
from torch import Tensor
from torch.nn import functional


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    padding: Tensor,
    *,
    syntax: Tensor | None = None,
    dropout: float = 0.0,
    fused: bool = True,
) -> Tensor:
    """Scaled dot-product attention. `padding` is added to the scores: 0 or minus infinity.

    With `syntax`, [batch, words, head size], it is relation-aware (the paper's equation 10).
    """
    dtype, size = query.dtype, query.size(3)
    if fused and query.is_cpu:
        # At the length of a sentence, the CPU's fused kernel is several times slower in bfloat16.
        query, key, value = query.float(), key.float(), value.float()
    if syntax is not None:
        syntax = syntax[:, None].to(query.dtype)
        query, value = query + syntax, value + syntax
    padding = padding.to(query.dtype)
    if not fused:
        scores = query @ key.transpose(2, 3) * size**-0.5 + padding
        weights: Tensor = functional.dropout(scores.softmax(3), dropout)
        return weights @ value
    if size % 8:
        # CUDA's fused kernels need a multiple of 8, which the paper's 25 is not.
        query, key, value = (functional.pad(part, (0, -size % 8)) for part in (query, key, value))
    with torch.autocast(query.device.type, enabled=False):
        attended = functional.scaled_dot_product_attention(
            query, key, value, padding, dropout, scale=size**-0.5
        )
    return (attended[..., :size] if size % 8 else attended).to(dtype)


def attend_to_heads(value: Tensor, relations: Tensor | None, heads: Tensor, end: Tensor) -> Tensor:
    """LISA's head (equation 9): each word takes the value and the relation of its head word.

    `value` and `relations` are [batch, words, size]. `heads` counts from 1. A root (0) takes `end`,
    the row of the added end position, and a word without a head (-1) takes zeros.
    """
    rows = value if relations is None else torch.cat([value, relations.to(value.dtype)], 2)
    added = torch.stack([torch.zeros_like(end), end]).to(rows.dtype)
    rows = torch.cat([added.expand(len(rows), -1, -1), rows], 1)
    # Multiplying by a one-hot matrix only picks rows.
    return rows.gather(1, (heads + 1)[:, :, None].expand(-1, -1, rows.size(2)))
