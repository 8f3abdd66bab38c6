"""`annotate` on a folder with two workers, against one, at one thread each.

    python benchmarks/annotating_workers.py PIPELINE [--treebank UD_English-EWT] [--seconds 90]

The files hold the raw text of the treebank's training sentences, repeated as often as it takes to
keep one worker busy for about that long. Whole commands are timed, with Dask's start and the
loading of the models.
"""

import argparse
import os
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import stagewise
from common import data_folder, machine
from processes import measure

FILES = 40
TRIAL_SENTENCES = 200


def sentences_a_second(pipeline: str, texts: list[str]) -> float:
    with stagewise.Pipeline(pipeline, threads=1) as loaded:
        loaded.load()
        start = time.perf_counter()
        list(loaded.annotate(" ".join(texts[:TRIAL_SENTENCES]), input_format="text"))
        return TRIAL_SENTENCES / (time.perf_counter() - start)


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("*.conllu")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline")
    parser.add_argument("--treebank", default="UD_English-EWT")
    parser.add_argument("--seconds", type=float, default=90)
    arguments = parser.parse_args()
    treebank = stagewise.ConlluDataset(data_folder() / arguments.treebank)
    texts = [sentence.text for sentence in treebank.read("train")]
    count = max(1, round(sentences_a_second(arguments.pipeline, texts) * arguments.seconds / FILES))
    with tempfile.TemporaryDirectory() as scratch:
        corpus, endless = Path(scratch, "corpus"), cycle(texts)
        corpus.mkdir()
        for number in range(FILES):
            (corpus / f"{number}.txt").write_text(" ".join(islice(endless, count)), "utf-8")
        command = [sys.executable, "-m", "stagewise", "annotate", arguments.pipeline, str(corpus)]
        command += ["--input-format", "text", "--threads", "1"]
        one, two = (
            measure([*command, "--workers", n, "-o", f"{scratch}/{n}"], dict(os.environ)).wall
            for n in "12"
        )
        first, second = (contents(Path(scratch, n)) for n in "12")
    words = sum(stagewise.parse_conllu(content.decode()).word_count for content in first.values())
    print(machine())
    print(f"{FILES} files, {words:,} words: one worker {one:.1f} s, two workers {two:.1f} s")
    print(f"speed-up {one / two:.2f}; identical: {len(first) == FILES and first == second}")


if __name__ == "__main__":
    main()
