"""The guide docs/own-domain.md, and whether its advice holds on the other medical sentences.

    python benchmarks/own_domain.py [--systems A,B] [--preset NAME] [--folds K]

Trains whatever STAGEWISE_HOME lacks. It adds no runs to the usual database.
"""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

import stagewise
from common import data_folder, machine
from stagewise import Document, read_document, to_conllu
from stagewise.registry.spec import split_systems


def write_medical(folder: Path) -> tuple[Path, Path]:
    """Every fifth of Sequoia's distinct medical sentences, and the others."""
    files = sorted((data_folder() / "UD_French-Sequoia").glob("*.conllu"))
    distinct = {}
    for sentence in chain.from_iterable(map(read_document, files)):
        if any(comment.startswith("# sent_id = emea") for comment in sentence.comments):
            distinct.setdefault(sentence.text, sentence)
    sample, unseen = folder / "medical.conllu", folder / "unseen.conllu"
    for path, is_sample in ((sample, True), (unseen, False)):
        own = (s for n, s in enumerate(distinct.values(), 1) if (n % 5 == 0) == is_sample)
        path.write_text(to_conllu(Document(own)), encoding="utf-8")
    return sample, unseen


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--systems", default="syntaxnet")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--folds", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    public = data_folder() / "UD_French-ParTUT"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (sample, unseen), pipeline = write_medical(folder), folder / "pipeline.toml"
        db = str(folder / "runs.db")
        result = stagewise.recommend(
            sample, train_on=public, output=pipeline, threads=1, db=db, **vars(options)
        )
        print(f"\n{result.pipeline}\n{result.verdict}")
        for table in ("trainings", "confirmation"):
            print(result.table(table).to_string(index=False))

        raw = {"start": "tokenization", "threads": 1, "db": db}
        stagewise.run(unseen, pipeline, name="recommended", **raw)
        for system in split_systems(options.systems):
            for train_on in (public, sample, [public, sample]):
                stagewise.run(unseen, system, train_on=train_on, preset=options.preset, **raw)
        print(f"\nOn the {len(read_document(unseen))} other medical sentences:")
        shown = {
            "systems": ["system", "f1", "ci_low", "ci_high"],
            "pairs": ["system_a", "system_b", "delta", "ci_low", "ci_high", "p_value"],
        }
        for show, columns in shown.items():
            rows = stagewise.compare(unseen, metric="LAS", show=show, db=db)
            print(rows[columns].to_string(index=False))


if __name__ == "__main__":
    main()
