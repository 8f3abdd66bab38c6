"""CoNLL-U text to and from documents."""

from __future__ import annotations

from stagewise.document import Document
from stagewise.errors import InputError
from stagewise.sentence import Argument, Multiword, Sentence

_LAYERS = ("lemmas", "upos", "xpos", "feats", "heads", "deprels", "deps", "misc")


def parse_conllu(text: str, *, source: str = "<text>", gold: bool = False) -> Document:
    """Reads annotation that is already in memory."""
    blocks = [
        b.strip("\n").split("\n") for b in text.replace("\r\n", "\n").split("\n\n") if b.strip()
    ]
    if not blocks:
        raise InputError(f"{source}: no sentences")
    tables = [[line.split("\t") for line in b if line[0] != "#"] for b in blocks]
    words = [[row for row in table if row[0].isdigit()] for table in tables]
    if any(len(row) < 10 for table in tables for row in table):
        raise InputError(f"{source}: too few columns")
    flagged = any(row[8] == "Y" for rows in words for row in rows)
    sense = 9 if flagged else 10
    semantic = any(len(row) > 10 for rows in words for row in rows)
    names = _LAYERS[:6] if flagged else _LAYERS
    present = {n: i for i, n in enumerate(names, 2) if any(r[i] != "_" for w in words for r in w)}
    spaced = "SpaceAfter=No" in text or "# text =" in text
    sentences = []
    for block, table, rows in zip(blocks, tables, words, strict=True):
        layers = {n: [None if r[i] == "_" else r[i] for r in rows] for n, i in present.items()}
        if "heads" in layers:
            layers["heads"] = [h and int(h) for h in layers["heads"]]
        multiwords = [
            Multiword(*map(int, r[0].split("-")), r[1], None if r[9] == "_" else r[9])
            for r in table
            if "-" in r[0]
        ]
        if spaced:
            spaces = layers["space_after"] = ["SpaceAfter=No" not in r[9] for r in rows]
            for multiword in multiwords:
                spaces[multiword.last - 1] = "SpaceAfter=No" not in (multiword.misc or "")
        if semantic and not any(line.startswith("# propbank =") for line in block):
            layers["senses"] = [None if r[sense] in ("_", "") else r[sense] for r in rows]
            predicates = [i for i, value in enumerate(layers["senses"], 1) if value]
            layers["arguments"] = [
                Argument(predicate, word, role)
                for column, predicate in enumerate(predicates, sense + 1)
                for word, row in enumerate(rows, 1)
                for role in row[column].split("|")
                if role not in ("_", "", "V", "C-V")
            ]
        sentences.append(
            Sentence(
                tuple(r[1] for r in rows),
                multiwords=tuple(multiwords),
                comments=tuple(line for line in block if line[0] == "#"),
                empty_nodes=tuple(tuple(r[:10]) for r in table if "." in r[0]),
                **layers,
            )
        )
    return Document(sentences, source=source)


def to_conllu(document: Document, *, semantics: str = "columns") -> str:
    """The document as CoNLL-U."""
    lines = []
    for s in document:
        lines += s.comments
        if s.space_after and not any(c.startswith("# text =") for c in s.comments):
            lines.append(f"# text = {s.text}")
        for t in s.tokens():
            misc = "_" if t.space_after else "SpaceAfter=No"
            if t.last > t.first:
                lines.append("\t".join([f"{t.first}-{t.last}", t.form, *"_" * 7, misc]))
                misc = "_"
            for i in range(t.first - 1, t.last):
                values = [(getattr(s, n) or [None] * len(s))[i] for n in _LAYERS[:7]]
                cells = ["_" if v is None else str(v) for v in values]
                lines.append("\t".join([str(i + 1), s.forms[i], *cells, misc]))
        lines.append("")
    return "".join(line + "\n" for line in lines)
