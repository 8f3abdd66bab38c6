"""Words that know their heads, and the phrases that the sample's sentences are made of."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

import lexicon
from lexicon import Verb, with_s

# Only `random()` is drawn from: Python keeps its sequence the same in every release.
RANDOM = random.Random(7)


def chance(probability):
    return RANDOM.random() < probability


def pick(items):
    """Prefers early items, as text prefers common words."""
    return items[int(len(items) * RANDOM.random() ** 2)]


@dataclass(eq=False)
class Word:
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str = "_"
    head: Word | None = None
    deprel: str = "root"
    sense: str = "_"
    roles: dict[Word, str] = field(default_factory=dict)
    # A clitic makes a multiword token with the word before it.
    clitic: bool = False


@dataclass
class Phrase:
    head: Word
    words: list[Word]
    agreement: str = "Number=Sing|Person=3"

    def attach(self, dependent, deprel, role=None):
        dependent.head.head, dependent.head.deprel = self.head, deprel
        if role:
            self.head.roles[dependent.head] = role
        return dependent.words

    def before(self, dependent, deprel, role=None):
        self.words = self.attach(dependent, deprel, role) + self.words
        return self

    def after(self, dependent, deprel, role=None):
        self.words = self.words + self.attach(dependent, deprel, role)
        return self


def word(form, upos, xpos, feats="_", *, lemma=None, **others):
    feats = "|".join(sorted(feats.split("|"), key=str.lower))
    head = Word(form, lemma or form, upos, xpos, feats, **others)
    return Phrase(head, [head])


def preposition(form):
    return word(form, "ADP", "IN")


def punctuation(form):
    return word(form, "PUNCT", "," if form == "," else ".")


def adverb():
    return word(pick(lexicon.ADVERBS), "ADV", "RB")


def adjective():
    phrase = word(pick(lexicon.ADJECTIVES), "ADJ", "JJ", "Degree=Pos")
    return phrase.before(word("very", "ADV", "RB"), "advmod") if chance(0.15) else phrase


def proper_noun(names):
    return word(pick(names), "PROPN", "NNP", "Number=Sing")


def pronoun(case):
    nominative, accusative, possessive, feats = pick(lexicon.PRONOUNS)
    if case == "Gen":
        return word(possessive, "PRON", "PRP$", f"Case=Gen|{feats}|Poss=Yes|PronType=Prs")
    form = nominative if case == "Nom" else accusative
    phrase = word(form, "PRON", "PRP", f"Case={case}|{feats}|PronType=Prs", lemma=nominative)
    phrase.agreement = feats[feats.index("Number") :]
    return phrase


def noun_phrase(nouns):
    lemma, plural = pick(nouns), chance(0.3)
    if plural:
        form = lexicon.PLURALS.get(lemma) or with_s(lemma)
        phrase = word(form, "NOUN", "NNS", "Number=Plur", lemma=lemma)
        phrase.agreement = "Number=Plur|Person=3"
    else:
        phrase = word(lemma, "NOUN", "NN", "Number=Sing")
    if nouns is not lexicon.FOODS and chance(0.12):
        modifiers = lexicon.MATERIALS if nouns is lexicon.THINGS else lexicon.PLACES
        if (modifier := pick(modifiers)) != lemma:
            phrase.before(word(modifier, "NOUN", "NN", "Number=Sing"), "compound")
    if chance(0.25):
        phrase.before(adjective(), "amod")
    if plural and chance(0.6):
        number = word(pick(lexicon.NUMBERS), "NUM", "CD", "NumType=Card")
        return phrase.before(number, "nummod") if chance(0.4) else phrase
    if chance(0.12):
        return phrase.before(pronoun("Gen"), "nmod:poss")
    if chance(0.08):
        owner = proper_noun(lexicon.NAMES).after(word("'s", "PART", "POS", clitic=True), "case")
        return phrase.before(owner, "nmod:poss")
    if plural or chance(0.6):
        return phrase.before(word("the", "DET", "DT", "Definite=Def|PronType=Art"), "det")
    if chance(0.2):
        return phrase.before(word("that", "DET", "DT", "Number=Sing|PronType=Dem"), "det")
    form = "an" if phrase.words[0].form[0] in "aeiou" else "a"
    return phrase.before(word(form, "DET", "DT", "Definite=Ind|PronType=Art", lemma="a"), "det")


def person(case="Nom"):
    if chance(0.25):
        return pronoun(case)
    if chance(0.25):
        name = proper_noun(lexicon.NAMES)
        return name.after(proper_noun(lexicon.SURNAMES), "flat") if chance(0.3) else name
    phrase = noun_phrase(lexicon.PEOPLE)
    if chance(0.08):
        other = noun_phrase(lexicon.PEOPLE).before(word("and", "CCONJ", "CC"), "cc")
        phrase.after(other, "conj").agreement = "Number=Plur|Person=3"
    elif chance(0.08):
        phrase.after(noun_phrase(lexicon.PLACES).before(preposition("from"), "case"), "nmod")
    return phrase


def finite(agreement, tense):
    """The XPOS and features of a finite verb."""
    present = "VBZ" if agreement == "Number=Sing|Person=3" else "VBP"
    return "VBD" if tense == "Past" else present, f"Mood=Ind|{agreement}|Tense={tense}|VerbForm=Fin"


def verb(entry: Verb, xpos, feats):
    forms = {"VBD": entry.past, "VBN": entry.participle, "VBZ": with_s(entry.lemma)}
    form, sense = forms.get(xpos, entry.lemma), f"{entry.lemma}.{entry.sense}"
    return word(form, "VERB", xpos, feats, lemma=entry.lemma, sense=sense)


def auxiliary(lemma, agreement, tense):
    xpos, feats = finite(agreement, tense)
    if lemma == "do":
        form = {"VBD": "did", "VBZ": "does", "VBP": "do"}[xpos]
    elif "Plur" in agreement:
        form = "were" if tense == "Past" else "are"
    else:
        form = {"VBD": "was", "VBZ": "is", "VBP": "am"}[xpos]
    return word(form, "AUX", xpos, feats, lemma=lemma)
