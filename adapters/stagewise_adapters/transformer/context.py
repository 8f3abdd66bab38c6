"""A BiLSTM over sequences whose rows lie end to end."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn


def context_lstm(size: int) -> nn.LSTM:
    return nn.LSTM(size, max(1, size // 2), bidirectional=True)


def in_context(lstm: nn.LSTM, rows: Tensor, lengths: Sequence[int]) -> Tensor:
    """Each row plus what the LSTM reads on both sides of it, within its sequence."""
    rows = rows.float()
    places = torch.arange(len(rows)).split(list(lengths))
    packed = rnn.pack_sequence(list(places), enforce_sorted=False)
    order = packed.data.to(rows.device)
    with torch.autocast(rows.device.type, enabled=False):
        context = lstm(rnn.PackedSequence(rows[order], packed.batch_sizes))[0].data
    context = nn.functional.pad(context, (0, rows.shape[1] - context.shape[1]))
    return rows + context[order.argsort()]
