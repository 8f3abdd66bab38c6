"""Tells two models with one ID apart, by what they make of a fixed text."""

from hashlib import sha256

from stagewise import Sentence, to_conllu
from stagewise_adapters.remote.protocol import ServedModel, process
from stagewise_adapters.web import Client

# Ambiguous, odd or foreign to any one model, so that two are unlikely to agree on all of it.
# A change to it gives every run a new key.
_LINES = (
    "Time flies like an arrow, but the old man the boats that Dr. Lee's well-off kin can't row.",
    "blick florps 3.5% re-zanned (e.g. at 10:30) w/ the gostak... and so?! distims :) them",
    "La petite brise la glace du lac qu'il a vu aux Pays-Bas, dit-elle.",
    "Im Garten sah sie den Mann mit dem Fernrohr; vino del río y dámelo.",
    "Мы ели ели у реки. הילד שבבית קרא ספר. ذهب الولد إلى بيته.",
    "他说的确实在理，研究生命起源。 猫が好きです。",
)


def fingerprint(client: Client, model: ServedModel) -> str:
    components = [name for name in ("tokenizer", "tagger", "parser") if name in model.components]
    data = " ".join(_LINES)
    if "tokenizer" not in components:
        # A parser alone may refuse words without tags.
        lines = (tuple(line.split()) for line in _LINES)
        data = to_conllu(Sentence(words, words, ("X",) * len(words)) for words in lines)
    answer = process(client, model.id, components, data)
    # Comments and MISC may hold a date or a request's number.
    bare = (sentence.replace(comments=(), misc=None) for sentence in answer)
    return sha256(to_conllu(bare).encode()).hexdigest()[:16]
