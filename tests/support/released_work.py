"""A short history of experiments on the samples, which a release does once and tests repeat."""

import json
from pathlib import Path

import stagewise

SAMPLE = Path(__file__).parents[2] / "examples" / "sample"
TEXT = "The farmer didn't buy the boat. A doctor sold the old house."

UDPIPE = (
    "udpipe[preset=quick,epochs=1,segment_size=10,iterations=2,hidden_layer=16,embedding_form=8,"
    "embedding_upostag=8,embedding_feats=4,embedding_deprel=4,guesser_suffix_rules=2]"
)
BIAFFINE = (
    "biaffine[preset=quick,precision=float32,epochs=8,learning_rate=0.02,layers=1,hidden_size=12,"
    "word_size=8,character_size=4,spelling_size=8,tag_size=8,arc_size=12,label_size=8,dropout=0,"
    "average=0]"
)
# A user's own adapter is known by its code, so its models show that code is hashed as it was.
OWN_ADAPTER = """from collections import Counter

from stagewise import NLPSystem, Stage


class Commonest(NLPSystem):
    stages = {Stage.POS}

    def train(self, stage, train, dev, folder):
        (folder / "tag").write_text(Counter(t for s in train for t in s.upos).most_common(1)[0][0])

    def load(self, stage, model):
        self.tag = (model / "tag").read_text()

    def predict(self, stage, document):
        return document.map(lambda s: s.replace(upos=[self.tag] * len(s)))
"""

_CELL = ["run_id", "system", "stage", "gold_inputs", "seed", "metric"]
_COUNTS = ["gold_total", "system_total", "gold_correct", "system_correct"]


def runs():
    """Call it in a folder that holds `own.py`. Returns each run's id and unsliced counts."""
    frames = [
        stagewise.run(SAMPLE, UDPIPE, "dependency", threads=1),
        stagewise.run(SAMPLE, UDPIPE, "dependency", seed=2, threads=1),
        stagewise.run(SAMPLE, BIAFFINE, "dependency", threads=1),
        stagewise.run(SAMPLE, "own.py:Commonest", "pos", threads=1),
    ]
    unsliced = "factor == 'all' and base == 'token' and labels == 'main'"
    return [rows(frame.query(unsliced)[_CELL + _COUNTS]) for frame in frames]


def leaderboard():
    query = f"SELECT {', '.join(_CELL + _COUNTS)} FROM leaderboard ORDER BY run_id, stage, metric"
    return rows(stagewise.sql(query))


def comparison():
    frame = stagewise.compare(SAMPLE, start="dependency", resamples=999)
    columns = ["system_a", "system_b", "f1_a", "f1_b", "ci_low", "ci_high", "p_value"]
    return rows(frame[columns].round(6))


def annotation(pipeline):
    return stagewise.to_conllu(stagewise.annotate(pipeline, TEXT, threads=1))


def rows(frame):
    return json.loads(frame.to_json(orient="values"))
