"""How many of `audit`'s first 100 words are errors that were planted.

    python benchmarks/audit.py [TREEBANK ...] [--seed N] [--systems A,B]

Takes 600 training sentences, and gives 4% of the words with a common label another common label
that words with the same tag have on the same side of their head. The ranking was chosen on the
next 600 sentences of the two treebanks, with seed 7.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import stagewise
from common import data_folder, machine

SENTENCES, SHARE, COMMON, FIRST = 600, 0.04, 12, 100


def planted(gold: stagewise.Document, seed: int) -> tuple[stagewise.Document, set[tuple[str, int]]]:
    """The sentences, numbered from 0, and the sent_id and word of each swap."""
    words = [
        (index, word, label, (tag, head < word))
        for index, s in enumerate(gold)
        for word, (tag, head, label) in enumerate(zip(s.upos, s.heads, s.deprels, strict=True), 1)
        if label not in ("root", "punct")
    ]
    common = dict(Counter(label for _, _, label, _ in words).most_common(COMMON))
    words = [word for word in words if word[2] in common]
    # With repeats, so that a label is drawn as often as such words have it.
    labels_of = defaultdict(list)
    for _, _, label, kind in words:
        labels_of[kind].append(label)
    choices = {kind: set(labels) for kind, labels in labels_of.items()}
    swappable = [word for word in words if len(choices[word[3]]) > 1]
    rng, deprels, places = random.Random(seed), [list(s.deprels) for s in gold], set()
    for index, word, label, kind in rng.sample(swappable, round(SHARE * len(words))):
        deprels[index][word - 1] = rng.choice([x for x in labels_of[kind] if x != label])
        places.add((str(index), word))
    # DEPS would still hold the true label.
    spoiled = (
        s.replace(deprels=deprels[i], deps=None, empty_nodes=(), comments=[f"# sent_id = {i}"])
        for i, s in enumerate(gold)
    )
    return stagewise.Document(spoiled), places


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("treebanks", nargs="*", default=["UD_French-Sequoia", "UD_Chinese-GSD"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--systems")
    arguments = parser.parse_args()
    print(machine())
    for treebank in arguments.treebanks:
        gold = stagewise.ConlluDataset(data_folder() / treebank).read("train")[:SENTENCES]
        spoiled, places = planted(gold, arguments.seed)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"{treebank}-planted.conllu")
            file.write_text(stagewise.to_conllu(spoiled), encoding="utf-8")
            rows = stagewise.audit(
                file, systems=arguments.systems, preset="quick", limit=FIRST, threads=1
            )
        found = [row for row in rows.itertuples() if (row.sent_id, row.word) in places]
        mended = sum(
            row.suggested_deprel == gold[int(row.sent_id)].deprels[row.word - 1] for row in found
        )
        print(
            f"{treebank}: {len(places)} planted in {gold.word_count:,} words; {len(found)} of the "
            f"first {FIRST} are planted, and {mended} of those get their label back"
        )


if __name__ == "__main__":
    main()
