"""Which of a gold's blanks are answers, and which are missing annotation.

Training, scoring and `agree` all ask here.
"""

from functools import cached_property

import numpy as np

from stagewise.core.columns import NO_HEAD, Columns, Indices, Mask

# A sentence with no value at all in a layer shows that the layer is unfinished, if this many of
# its words should have one: for XPOS and features, those whose tag nearly always comes with one.
_TELLING_WORDS = 3
_NEARLY_ALWAYS = 0.95
# Where lemmas are often blank, a short sentence may have none by chance.
_BY_CHANCE = 1e-4

# Scattered blanks show it once there are this many, and they are this share of the words that
# should have a value. Finished treebanks stay far below: French PUD lacks 3% of its XPOS.
_SCATTERED_WORDS = 20
_SCATTERED_SHARES = {"xpos": 0.1, "feats": 0.4, "lemmas": 0.4}
# Even in an unfinished layer, a blank is the answer for a tag that has a value more rarely.
_HARDLY_EVER = 0.05

# No real tree this long hangs each word on the one before it, or has only roots.
_LONG_CHAIN = 8


class Answers:
    """Finds the words that lack annotation. Each mask has an entry for every word."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._starts, self._lengths = columns.sentence_starts[:-1], np.diff(columns.sentence_starts)
        self._size = int(columns.sentence_starts[-1])
        self._missing: dict[str, Mask] = {}

    @cached_property
    def main_tag(self) -> str | None:
        """The layer in which every annotated word has a tag: UPOS, or XPOS in data without UPOS."""
        return next((layer for layer in ("upos", "xpos") if layer in self._columns.layers), None)

    def missing(self, layer: str) -> Mask:
        """The words that have no answer in a layer: all of them if the layer is absent."""
        if layer not in self._missing:
            self._missing[layer] = self._find_missing(layer)
        return self._missing[layer]

    def unscored(self, layer: str) -> Mask:
        """The words to leave out of scores. A stray blank lemma stays in: any answer is right."""
        missing = self.missing(layer)
        if layer != "lemmas" or not missing.any():
            return missing
        if _are_scattered(layer, int(missing.sum()), int(np.count_nonzero(~missing))):
            return missing
        is_bare = self._sums(~self._blank(layer)) == 0
        others = missing[~self._spread(is_bare)]
        rate, lengths = others.sum() / max(len(others), 1), self._sums(missing)[is_bare]
        is_unfinished = ((lengths >= _TELLING_WORDS) & (rate**lengths < _BY_CHANCE)).any()
        return missing & self._spread(is_bare & is_unfinished)

    def _find_missing(self, layer: str) -> Mask:
        if layer == "heads":
            heads = self._columns.heads
            if heads is None:
                return np.ones(self._size, bool)
            return np.equal(heads, NO_HEAD) | self._placeholders(heads)
        blank = self._blank(layer)
        if layer not in self._columns.layers:
            return blank
        if layer == "senses":
            # Only a predicate can lack one, and only in data that gives senses.
            return self._holds(layer, "") & any(self._columns.layers[layer].values)
        if not blank.any():
            return blank
        if layer == "lemmas":
            return blank & ~self._rightly_without_lemma(blank)
        if layer in ("xpos", "feats") and layer != self.main_tag:
            return self._missing_beside_tags(layer, blank)
        return blank

    def _rightly_without_lemma(self, blank: Mask) -> Mask:
        # CoNLL-U cannot tell the lemma of `_` from a missing one. A word that was split by mistake
        # has its lemma on the first part, and none on the `goeswith` parts.
        has_lemmas = self._spread(self._sums(~blank) > 0)
        return self._holds("forms", "_") | (self._holds("deprels", "goeswith") & has_lemmas)

    def _missing_beside_tags(self, layer: str, blank: Mask) -> Mask:
        """The blanks in XPOS or features that are unlikely to be answers, given the word's tag."""
        if self.main_tag is None:
            return np.zeros(self._size, bool)
        column, untagged = self._columns.layers[self.main_tag], self._blank(self.main_tag)
        tags, kinds = column.codes, len(column.values)

        def have_values(among: Mask, share: float) -> Mask:
            """The words whose tag, among those words, has a value at least this often."""
            words, valued = (np.bincount(tags[m], minlength=kinds) for m in (among, among & ~blank))
            return ((valued > 0) & (valued >= share * words))[tags]

        is_bare = self._sums(~blank) == 0
        telling = have_values(self._spread(~is_bare) & ~untagged, _NEARLY_ALWAYS)
        evidence = np.where(is_bare, self._sums(telling), 0)
        has_no_tag = self._blank("upos") & self._blank("xpos")
        missing = blank & (has_no_tag | (untagged & self._spread(is_bare)))
        if evidence.max() >= _TELLING_WORDS:
            # Once some sentences show that the layer is unfinished, one word is evidence enough.
            missing |= self._spread(evidence > 0)
        # A blank is in doubt if the same form with the same tag has a value elsewhere.
        keys = self._columns.layers["forms"].codes.astype(np.int64) * kinds + tags
        valued, others = keys[~blank], keys[blank & ~missing]
        if _are_scattered(layer, len(others), len(valued)) and _are_scattered(
            layer, int(np.isin(others, valued).sum()), len(valued)
        ):
            missing |= blank & have_values(~missing, _HARDLY_EVER)
        return missing

    def _placeholders(self, heads: Indices) -> Mask:
        """The words whose HEAD is only filler: 0, or the word before, as Stanza writes it.

        Such a sentence has no labels. Nor has any in an unlabelled treebank, where a few short
        trees really have that shape.
        """
        is_unlabelled = self._sums(~self._blank("deprels")) == 0
        if not is_unlabelled.any():
            return np.zeros(self._size, bool)
        previous = np.arange(self._size) - np.repeat(self._starts, self._lengths)
        is_filler = (self._sums(heads != previous) == 0) | (self._sums(heads != 0) == 0)
        is_filler &= is_unlabelled
        lengths = self._lengths[is_filler]
        longest = lengths.max(initial=0)
        are_most = longest >= _TELLING_WORDS and 2 * lengths.sum() > self._size
        is_plain = are_most or longest >= _LONG_CHAIN or not is_unlabelled.all()
        return self._spread(is_filler & is_plain)

    def _blank(self, layer: str) -> Mask:
        return self._holds(layer, None)

    def _holds(self, layer: str, value: str | None) -> Mask:
        column = self._columns.layers.get(layer)
        if column is None or value not in column.values:
            return np.full(self._size, column is None and value is None)
        return column.where(lambda one: one == value)

    def _sums(self, words: Mask) -> Indices:
        """How many of these words each sentence has."""
        return np.add.reduceat(words, self._starts, dtype=np.int32)

    def _spread(self, sentences: Mask) -> Mask:
        """The words of these sentences."""
        return np.repeat(sentences, self._lengths)


def _are_scattered(layer: str, blanks: int, values: int) -> bool:
    return blanks >= max(_SCATTERED_WORDS, _SCATTERED_SHARES[layer] * (blanks + values))
