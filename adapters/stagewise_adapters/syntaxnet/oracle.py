"""From a gold tree to the arc-standard actions that build it."""

from collections.abc import Sequence

SHIFT = 0


def left_arc(label: int) -> int:
    """The action that makes the second word on the stack a child of the top one."""
    return 1 + 2 * label


def right_arc(label: int) -> int:
    """The action that makes the top word on the stack a child of the second."""
    return 2 + 2 * label


def projectivise(heads: Sequence[int]) -> list[int]:
    """Lifts the shortest non-projective arc to the grandparent, until none is left."""
    lifted = [0, *heads]
    while crossing := _non_projective(lifted):
        word = min(crossing, key=lambda word: abs(word - lifted[word]))
        lifted[word] = lifted[lifted[word]]
    return lifted[1:]


def _non_projective(heads: list[int]) -> list[int]:
    """The words whose arc passes over a word that their head does not dominate."""
    # Bit i of a word's yield is set if it dominates word i.
    yields = [0] * len(heads)
    for word in range(1, len(heads)):
        ancestor = word
        while ancestor:
            yields[ancestor] |= 1 << word
            ancestor = heads[ancestor]
    return [
        word
        for word, head in enumerate(heads)
        if head and ((1 << max(word, head)) - (1 << min(word, head))) & ~yields[head]
    ]


def gold_actions(heads: Sequence[int], labels: Sequence[int]) -> list[int]:
    """The two actions per word that build a projective tree, each arc as early as possible."""
    unattached = [0] * (len(heads) + 1)
    for head in heads:
        unattached[head] += 1
    stack, actions = [0], []
    for word in range(1, len(heads) + 1):
        stack.append(word)
        actions.append(SHIFT)
        while len(stack) > 1:
            second, top = stack[-2:]
            if second and heads[second - 1] == top:
                actions.append(left_arc(labels[second - 1]))
                unattached[top] -= 1
                del stack[-2]
            elif heads[top - 1] == second and not unattached[top]:
                actions.append(right_arc(labels[top - 1]))
                unattached[second] -= 1
                stack.pop()
            else:
                break
    if stack != [0]:
        raise ValueError("the tree is not projective")
    return actions
