"""The instructions, and the messages that come before each question."""

import re

from stagewise import Stage
from stagewise_adapters.llm.guide import Guide
from stagewise_adapters.llm.lines import COLUMNS
from stagewise_adapters.llm.tasks import task_for

DEFAULT_PROMPT = (
    "You annotate sentences for a treebank. Each comes as a table with a line for each word. "
    "{task}\n\n{format}\n\n{labels}"
)

_TASKS = {
    Stage.POS: "Tag each word.",
    Stage.LEMMA: "Give each word's lemma, its form in a dictionary.",
    Stage.DEPENDENCY: "Parse the sentence into a dependency tree. HEAD is the ID of the word that "
    "a word depends on, or 0 for the root. DEPREL is its relation to that head.",
    Stage.PREDICATE: "Find the semantic predicates. SENSE is a roleset as in PropBank: a lemma, "
    "a dot and a number, such as give.01.",
    Stage.SRL: "Label the semantic roles of the listed predicates, as in PropBank. An argument is "
    "marked on the one word that is its syntactic head.",
    Stage.NER: "Find the named entities.",
}
_FEATURES = " FEATS lists morphological features as Name=Value, sorted and joined by |."
_UNIVERSAL = " Follow Universal Dependencies."


def instructions(prompt: str, stage: Stage, guide: Guide) -> str:
    """`prompt` with its placeholders filled in. Other braces are text."""
    task = _TASKS[stage]
    if "feats" in guide.layers:
        task += _FEATURES
    if not guide.examples and stage in (Stage.POS, Stage.LEMMA, Stage.DEPENDENCY):
        task += _UNIVERSAL
    parts = {
        "task": task,
        "format": task_for(stage, guide.layers).format,
        "labels": "\n".join(
            f"{COLUMNS.get(layer, 'ROLE')} values: {' '.join(labels)}"
            for layer, labels in guide.labels.items()
        ),
    }
    return re.sub(r"\{(task|format|labels)\}", lambda found: parts[found[1]], prompt).strip()


def opening(prompt: str, stage: Stage, guide: Guide) -> list[dict[str, str]]:
    """The instructions and examples. They never change, so a server can reuse its work on them."""
    messages = [{"role": "system", "content": instructions(prompt, stage, guide)}]
    for question, answer in guide.examples:
        messages.append({"role": "user", "content": question})
        messages.append({"role": "assistant", "content": answer})
    return messages
