"""The arc-standard system, for every hypothesis of a batch of sentences at once.

An action changes only the top of the stack. So a state is one row of integers: the top word, its
outermost children, and the number of the state whose top word lies beneath it. Hypotheses share
their stacks, and a step costs the same however long the sentence is.
"""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from stagewise_adapters.neural.batching import Indices
from stagewise_adapters.syntaxnet.oracle import SHIFT, left_arc, right_arc

# Words are numbered across the batch, after two stand-ins. Label features count from 1.
NOTHING, ROOT, FIRST_WORD = 0, 1, 2
WORD_FEATURES, LABEL_FEATURES = 20, 12

# The columns of a state. Each side has the outermost child, the next one, and the outermost
# child's own outermost child on that side.
_TOP, _LEFT, _RIGHT, _LEFT_LABEL, _RIGHT_LABEL = 0, 1, 4, 7, 10
_CHILDREN, _CHILD_LABELS = slice(1, 7), slice(7, 13)
_BELOW, _DEPTH, _NEXT, _END, _SENTENCE, _PREVIOUS, _ACTION = range(13, 20)
_COLUMNS = 20


def illegal_actions(
    labels: int, root_labels: Collection[int], other_labels: Collection[int], several_roots: bool
) -> NDArray[np.bool_]:
    """Which actions are barred, in a row for each value of `States.situations`."""
    legal = np.zeros((2, 3, 1 + 2 * labels), bool)  # words left to read, words on the stack, action
    legal[1, :, SHIFT] = True
    legal[: 2 if several_roots else 1, 1, [right_arc(label) for label in root_labels]] = True
    # A treebank of one-word sentences has shown no label for other arcs.
    for label in other_labels or root_labels:
        legal[:, 2, [left_arc(label), right_arc(label)]] = True
    return ~legal.reshape(6, -1)


class States:
    """Every state reached in a batch, by number. State 0 is the void beneath each stack."""

    def __init__(self, lengths: Sequence[int], width: int = 1) -> None:
        """`width` is the most states that a sentence adds in one step."""
        self.lengths = np.array(lengths, np.int64)
        self.initial = np.arange(1, len(lengths) + 1)
        self._size = len(lengths) + 1
        self._rows = np.zeros((self._size + 2 * sum(lengths) * width, _COLUMNS), np.int32)
        ends = FIRST_WORD + np.cumsum(self.lengths)
        rows = self._rows[1 : self._size]
        rows[:, _TOP] = ROOT
        rows[:, _NEXT], rows[:, _END] = ends - self.lengths, ends
        rows[:, _SENTENCE] = self.initial - 1

    def advance(self, states: Indices, actions: Indices) -> Indices:
        """The states that the actions lead to. An illegal action gives a harmless, useless one."""
        top = self._rows.take(states, axis=0)
        second = self._rows.take(top[:, _BELOW], axis=0)

        shifted = top.copy()
        shifted[:, :_BELOW] = NOTHING
        shifted[:, _TOP] = top[:, _NEXT] * (top[:, _NEXT] < top[:, _END])
        shifted[:, _BELOW] = states
        shifted[:, _DEPTH] += 1
        shifted[:, _NEXT] += 1

        labels = (actions + 1) // 2
        leftwards = (actions % 2 == 1)[:, None]
        reduced = np.where(
            leftwards,
            _attach(top, second, labels, _LEFT, _LEFT_LABEL),
            _attach(second, top, labels, _RIGHT, _RIGHT_LABEL),
        )
        reduced[:, _BELOW:] = top[:, _BELOW:]
        reduced[:, _BELOW] = second[:, _BELOW]
        reduced[:, _DEPTH] = second[:, _DEPTH]

        rows = np.where((actions == SHIFT)[:, None], shifted, reduced)
        rows[:, _PREVIOUS], rows[:, _ACTION] = states, actions
        start, self._size = self._size, self._size + len(rows)
        self._rows[start : self._size] = rows
        return np.arange(start, self._size)

    def features(self, states: Indices) -> Indices:
        """A row for each state: 20 words, then 12 labels.

        The words are four from the buffer, four from the stack, and six children of each of the
        top two. The labels are those children's.
        """
        top = self._rows.take(states, axis=0)
        second = self._rows.take(top[:, _BELOW], axis=0)
        third = second[:, _BELOW]
        buffer = top[:, _NEXT, None] + np.arange(4)
        features = np.empty((len(states), WORD_FEATURES + LABEL_FEATURES), np.int64)
        features[:, :4] = buffer * (buffer < top[:, _END, None])
        features[:, 4] = top[:, _TOP]
        features[:, 5] = second[:, _TOP]
        features[:, 6] = self._rows[third, _TOP]
        features[:, 7] = self._rows[self._rows[third, _BELOW], _TOP]
        features[:, 8:14], features[:, 14:20] = top[:, _CHILDREN], second[:, _CHILDREN]
        features[:, 20:26], features[:, 26:] = top[:, _CHILD_LABELS], second[:, _CHILD_LABELS]
        return features

    def situations(self, states: Indices) -> Indices:
        """What decides the legal actions: each state's row in `illegal_actions`."""
        rows = self._rows.take(states, axis=0)
        unread = rows[:, _NEXT] < rows[:, _END]
        return np.asarray(3 * unread + np.minimum(rows[:, _DEPTH], 2), np.int64)

    def previous(self, states: Indices) -> Indices:
        return np.asarray(self._rows[states, _PREVIOUS], np.int64)

    def last_actions(self, states: Indices) -> Indices:
        return np.asarray(self._rows[states, _ACTION], np.int64)

    def sentences(self, states: Indices) -> Indices:
        return np.asarray(self._rows[states, _SENTENCE], np.int64)

    def trees(self, final: Indices) -> tuple[Indices, Indices]:
        """Every word's head, as CoNLL-U counts it, and label, from each sentence's last state."""
        steps, states = [], final
        while len(states):
            steps.append(states)
            states = self.previous(states)
            states = states[states > len(self.lengths)]
        rows = self._rows[np.concatenate(steps)]
        arcs = rows[rows[:, _ACTION] != SHIFT]
        children = np.where(arcs[:, _ACTION] % 2 == 1, arcs[:, _LEFT], arcs[:, _RIGHT])
        first_words = arcs[:, _END] - self.lengths[arcs[:, _SENTENCE]]
        heads, labels = np.empty((2, len(arcs)), np.int64)
        heads[children - FIRST_WORD] = (arcs[:, _TOP] - first_words + 1) * (arcs[:, _TOP] != ROOT)
        labels[children - FIRST_WORD] = (arcs[:, _ACTION] - 1) // 2
        return heads, labels


def _attach(
    head: NDArray[np.int32], child: NDArray[np.int32], labels: Indices, side: int, side_label: int
) -> NDArray[np.int32]:
    """The head's rows with a new outermost child on one side."""
    rows = head.copy()
    for column, outermost in ((side, child[:, _TOP]), (side_label, labels)):
        rows[:, column] = outermost
        rows[:, column + 1] = head[:, column]
        rows[:, column + 2] = child[:, column]
    return rows


def gold_features(paths: Sequence[Indices]) -> list[tuple[Indices, Indices]]:
    """For each path of actions, the features and situations of the states that it acts in.

    Words are numbered as if each sentence were alone in its batch.
    """
    steps = np.array([len(path) for path in paths])
    states = States((steps // 2).tolist())
    starts, actions = np.cumsum(steps) - steps, np.concatenate(paths)
    visited = np.empty(len(actions), np.int64)
    current = states.initial.copy()
    for step in range(steps.max()):
        active = np.flatnonzero(steps > step)
        visited[starts[active] + step] = current[active]
        current[active] = states.advance(current[active], actions[starts[active] + step])
    features = renumber(states.features(visited), -np.repeat(starts // 2, steps))
    situations = states.situations(visited)
    return list(zip(np.split(features, starts[1:]), np.split(situations, starts[1:]), strict=True))


def renumber(features: Indices, offsets: Indices) -> Indices:
    """Moves each row's words by its offset, in place."""
    words = features[:, :WORD_FEATURES]
    words += offsets[:, None] * (words >= FIRST_WORD)
    return features
