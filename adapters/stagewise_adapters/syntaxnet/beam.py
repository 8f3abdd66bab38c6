"""Beam search over a batch of sentences, and the globally normalised loss with early update."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.syntaxnet.transitions import States

# Gives a row of action scores for each of the numbered states, with -inf for illegal actions.
Scorer = Callable[[States, Indices], Tensor]


class BeamUpdates(NamedTuple):
    """The points at which training compares the gold path with the beam.

    Each row of `ends` has the gold path's last state and then its rivals'. `present` is false
    where a row has no rival.
    """

    states: States
    ends: Indices
    present: NDArray[np.bool_]


class _Step(NamedTuple):
    """Each sentence's hypotheses, best first. Those with a total of -inf only fill the row."""

    beam: Indices
    totals: Tensor
    parents: Indices
    actions: Indices


def _extend(states: States, beam: Indices, totals: Tensor, score: Scorer, width: int) -> _Step:
    scores = score(states, beam.ravel())
    actions = scores.shape[1]
    candidates = (totals.reshape(-1, 1) + scores).view(len(beam), -1)
    totals, chosen = candidates.topk(min(width, candidates.shape[1]))
    slots, taken = np.divmod(chosen.cpu().numpy(), actions)
    parents = beam[np.arange(len(beam))[:, None], slots]
    extended = states.advance(parents.ravel(), taken.ravel()).reshape(parents.shape)
    return _Step(extended, totals, parents, taken)


@torch.no_grad()
def decode(lengths: Sequence[int], score: Scorer, width: int) -> tuple[Indices, Indices]:
    """The heads and labels of all the words, by the best path found for each sentence."""
    states = States(lengths, width)
    final = np.empty(len(lengths), np.int64)
    active = np.arange(len(lengths))
    beam, totals = states.initial[:, None], torch.zeros(len(lengths), 1)
    for step in range(1, 2 * max(lengths) + 1):
        beam, totals, _, _ = _extend(states, beam, totals, score, width)
        done = 2 * states.lengths[active] == step
        if done.any():
            final[active[done]] = beam[done, 0]
            active, beam, totals = active[~done], beam[~done], totals[~done]
    return states.trees(final)


@torch.no_grad()
def find_updates(paths: Sequence[Indices], score: Scorer, width: int, restart: bool) -> BeamUpdates:
    """Searches until each gold path ends or falls out of the beam.

    With `restart`, the search then goes on from the gold state, so that the end of a long sentence
    teaches as much as its start.
    """
    steps = np.array([len(path) for path in paths])
    starts, gold_actions = np.cumsum(steps) - steps, np.concatenate(paths)
    states = States((steps // 2).tolist(), width + 1)
    active, gold = np.arange(len(paths)), states.initial
    beam, totals = gold[:, None], torch.zeros(len(paths), 1)
    ends, present, step = [], [], 0
    while len(active):
        wanted = gold_actions[starts[active] + step]
        beam, totals, parents, taken = _extend(states, beam, totals, score, width)
        step += 1
        is_gold = (parents == gold[:, None]) & (taken == wanted[:, None])
        alive = totals.isfinite().numpy()
        is_gold &= alive
        fallen = ~is_gold.any(axis=1)
        before, gold = gold, (beam * is_gold).sum(axis=1)
        done = steps[active] == step
        settled = fallen | done
        if not settled.any():
            continue
        gold[fallen] = states.advance(before[fallen], wanted[fallen])
        rivals = (alive & ~is_gold)[settled]
        row = np.repeat(gold[settled, None], width + 1, axis=1)
        row[:, 1 : 1 + beam.shape[1]][rivals] = beam[settled][rivals]
        ends.append(row)
        present.append(row != row[:, :1])
        beam[fallen, 0] = gold[fallen]
        totals[fallen, 0], totals[fallen, 1:] = 0.0, -torch.inf
        going = ~(done if restart else settled)
        active, gold, beam, totals = active[going], gold[going], beam[going], totals[going]
    mask = np.concatenate(present)
    mask[:, 0] = True
    return BeamUpdates(states, np.concatenate(ends), mask)


def global_loss(updates: BeamUpdates, score: Scorer) -> Tensor:
    """The negative log probability of the gold path among its rivals, summed over updates.

    A prefix that all the paths of an update share cancels out of the softmax, and the rest overlap
    heavily. So only the distinct states after the paths part are scored, once each.
    """
    states, ends, present = updates
    current, paths = ends, np.arange(ends.size).reshape(ends.shape)
    visited, owners = [], []
    while len(current):
        visited.append(current.ravel())
        owners.append(paths.ravel())
        current = states.previous(current)
        apart = (current != current[:, :1]).any(axis=1)
        current, paths = current[apart], paths[apart]
    reached = np.concatenate(visited)
    sources, rows = np.unique(states.previous(reached), return_inverse=True)
    scores = score(states, sources)
    cells = torch.from_numpy(rows * scores.shape[1] + states.last_actions(reached))
    totals = scores.new_zeros(ends.size).index_add(
        0, torch.from_numpy(np.concatenate(owners)), scores.flatten().index_select(0, cells)
    )
    totals = totals.view(ends.shape).masked_fill(torch.from_numpy(~present), -torch.inf)
    return (totals.logsumexp(dim=1) - totals[:, 0]).sum()
