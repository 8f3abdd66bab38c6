"""The kinds of sentence in the sample."""

import lexicon
from phrases import (
    adjective,
    adverb,
    auxiliary,
    chance,
    finite,
    noun_phrase,
    person,
    pick,
    preposition,
    pronoun,
    proper_noun,
    punctuation,
    verb,
    word,
)

# A preposition, its nouns, its role beside a verb, and how often it takes the object instead.
MODIFIERS = [
    ("in", lexicon.PLACES, "ARGM-LOC", 0.3),
    ("with", lexicon.PEOPLE, "ARGM-COM", 0.15),
    ("near", lexicon.PLACES, "ARGM-LOC", 0.6),
    ("for", lexicon.PEOPLE, "ARGM-GOL", 0.35),
    ("with", lexicon.THINGS, "ARGM-MNR", 0.6),
    ("behind", lexicon.PLACES, "ARGM-LOC", 0.5),
]


def any_tense():
    return "Past" if chance(0.6) else "Pres"


def any_verb():
    return pick(lexicon.TRANSITIVE if chance(0.75) else lexicon.INTRANSITIVE)


def infinitive(entry):
    return verb(entry, "VB", "VerbForm=Inf")


def complete(phrase, entry):
    """Adds the object and modifiers. Nothing in the words settles where a modifier attaches."""
    target = None
    if entry.objects:
        target = person("Acc") if entry.objects is lexicon.PEOPLE else noun_phrase(entry.objects)
        phrase.after(target, "obj", "ARG1")
    if chance(0.4):
        form, nouns, role, to_object = pick(MODIFIERS)
        modifier = noun_phrase(nouns).before(preposition(form), "case")
        if target and target.head.upos == "NOUN" and chance(to_object):
            phrase.words += target.attach(modifier, "nmod")
        else:
            phrase.after(modifier, "obl", role)
    if chance(0.15):
        modifier = adverb()
        roles = dict.fromkeys(("again", "early", "late", "twice"), "ARGM-TMP")
        role = (roles | {"there": "ARGM-LOC"}).get(modifier.head.form, "ARGM-MNR")
        phrase.after(modifier, "advmod", role)
    elif chance(0.1):
        phrase.after(on_a_day(), "obl", "ARGM-TMP")
    return phrase


def on_a_day():
    return proper_noun(lexicon.DAYS).before(preposition("on"), "case")


def inflect(entry, subject, tense=None):
    """The subject and its verb, perhaps with a modal or a negation."""
    tense = tense or any_tense()
    if chance(0.15):
        negation = word("n't", "PART", "RB", "Polarity=Neg", lemma="not", clitic=True)
        phrase = infinitive(entry).before(negation, "advmod", "ARGM-NEG")
        phrase.before(auxiliary("do", subject.agreement, tense), "aux")
    elif chance(0.12):
        modal = word(pick(["will", "can", "must", "should"]), "AUX", "MD", "VerbForm=Fin")
        phrase = infinitive(entry).before(modal, "aux", "ARGM-MOD")
    else:
        phrase = verb(entry, *finite(subject.agreement, tense))
    return phrase.before(subject, "nsubj", entry.subject_role)


def simple(tense=None):
    entry = any_verb()
    return complete(inflect(entry, person(), tense), entry)


def copular():
    subject = noun_phrase(pick([lexicon.THINGS, lexicon.PLACES, lexicon.PEOPLE]))
    phrase = adjective().before(auxiliary("be", subject.agreement, any_tense()), "cop")
    return phrase.before(subject, "nsubj")


def passive():
    entry = pick(lexicon.TRANSITIVE)
    subject = noun_phrase(entry.objects)
    phrase = verb(entry, "VBN", "Tense=Past|VerbForm=Part|Voice=Pass")
    phrase.before(auxiliary("be", subject.agreement, "Past"), "aux:pass")
    phrase.before(subject, "nsubj:pass", "ARG1")
    if chance(0.6):
        return phrase.after(person("Acc").before(preposition("by"), "case"), "obl:agent", "ARG0")
    place = noun_phrase(lexicon.PLACES).before(preposition("by"), "case")
    return phrase.after(place, "obl", "ARGM-LOC")


def giving():
    entry = pick(lexicon.DITRANSITIVE)
    phrase, gift, recipient = inflect(entry, person()), noun_phrase(entry.objects), person("Acc")
    if chance(0.5):
        return phrase.after(recipient, "iobj", "ARG2").after(gift, "obj", "ARG1")
    recipient.before(preposition("to"), "case")
    return phrase.after(gift, "obj", "ARG1").after(recipient, "obl", "ARG2")


def reported():
    content = simple() if chance(0.7) else copular()
    if chance(0.6):
        content.before(word("that", "SCONJ", "IN"), "mark")
    return inflect(pick(lexicon.REPORTING), person()).after(content, "ccomp", "ARG1")


def wishing():
    subject, entry = person(), any_verb()
    wish = complete(infinitive(entry), entry).before(word("to", "PART", "TO"), "mark")
    wish.head.roles[subject.head] = entry.subject_role
    return inflect(pick(lexicon.WISHING), subject).after(wish, "xcomp", "ARG1")


def coordinated():
    second = simple("Past").before(word(pick(["and", "but"]), "CCONJ", "CC"), "cc")
    return simple("Past").after(second.before(punctuation(","), "punct"), "conj")


def subordinated():
    form, role = pick([("because", "ARGM-CAU"), ("after", "ARGM-TMP"), ("before", "ARGM-TMP")])
    clause = simple("Past").before(word(form, "SCONJ", "IN"), "mark")
    if chance(0.5):
        return simple("Past").after(clause, "advcl", role)
    return simple("Past").before(clause.after(punctuation(","), "punct"), "advcl", role)


def relative():
    """A subject with a relative clause, which crosses an arc when it follows the verb."""
    subject, entry = noun_phrase(lexicon.PEOPLE), pick(lexicon.TRANSITIVE)
    clause = complete(verb(entry, *finite(subject.agreement, "Past")), entry)
    clause.before(word("who", "PRON", "WP", "PronType=Rel"), "nsubj", "R-ARG0")
    clause.head.roles[subject.head] = "ARG0"
    if chance(0.55):
        return inflect(pick(lexicon.INTRANSITIVE), subject.after(clause, "acl:relcl"))
    phrase = inflect(pick(lexicon.INTRANSITIVE), subject, "Past")
    phrase.words += subject.attach(clause, "acl:relcl")
    return phrase


def question():
    """A yes/no question, or one whose stranded preposition crosses an arc."""
    subject, entry = person() if chance(0.6) else pronoun("Nom"), any_verb()
    phrase = infinitive(entry).before(subject, "nsubj", entry.subject_role)
    phrase.before(auxiliary("do", subject.agreement, any_tense()), "aux")
    if chance(0.65):
        complete(phrase, entry)
    else:
        who = word("who", "PRON", "WP", "PronType=Int")
        if entry.objects:
            phrase.after(noun_phrase(entry.objects), "obj", "ARG1")
        phrase.before(who, "obl", "ARGM-COM").words += who.attach(preposition("with"), "case")
    return phrase.after(punctuation("?"), "punct")


def order():
    entry = any_verb()
    phrase = complete(verb(entry, "VB", "Mood=Imp|VerbForm=Fin"), entry)
    return phrase.after(punctuation("!" if chance(0.5) else "."), "punct")


def heading():
    """It has no verb and no full stop, so the sentence break is hard to find."""
    topic = noun_phrase(lexicon.PLACES).before(preposition("about"), "case")
    return noun_phrase(lexicon.TEXTS).after(topic, "nmod")


WEIGHTS = {
    simple: 10,
    question: 3,
    relative: 3,
    copular: 2,
    passive: 2,
    giving: 2,
    reported: 2,
    wishing: 2,
    coordinated: 2,
    subordinated: 2,
    order: 2,
    heading: 1,
}


def sentence(template):
    phrase = template()
    if template is simple and chance(0.15):
        phrase.before(on_a_day().after(punctuation(","), "punct"), "obl", "ARGM-TMP")
    if template not in (question, order, heading):
        phrase.after(punctuation("."), "punct")
    first = phrase.words[0]
    first.form = first.form[0].upper() + first.form[1:]
    return phrase.words
