"""The sample's words. Each list runs from common to rare, so some words miss the training split."""

from typing import NamedTuple


class Verb(NamedTuple):
    lemma: str
    past: str
    participle: str
    objects: list[str] | None
    sense: str = "01"
    subject_role: str = "ARG0"


# fmt: off
PEOPLE = [
    "cook", "guard", "child", "teacher", "farmer", "guide", "woman", "sailor", "judge", "nurse",
    "pilot", "baker", "student", "painter", "coach", "tailor", "clerk", "poet", "miner", "doctor",
    "driver", "witness", "scout", "weaver", "porter", "dancer", "plumber", "ranger",
]
THINGS = [
    "box", "watch", "boat", "lamp", "ring", "basket", "knife", "clock", "bicycle", "drum", "chair",
    "kettle", "blanket", "fence", "ladder", "mirror", "barrel", "violin", "shelf", "helmet",
    "saddle", "carpet", "lantern", "anchor", "wagon", "compass", "bucket", "toy",
]
TEXTS = [
    "book", "report", "letter", "plan", "story", "note", "map", "review", "poem", "list", "recipe",
    "essay", "diary", "sign", "message", "contract", "ticket", "menu",
]
PLACES = [
    "park", "shop", "garden", "market", "school", "station", "library", "mill", "harbor", "farm",
    "bakery", "bridge", "hotel", "museum", "church", "tower", "factory", "barn", "theater", "inn",
]
FOODS = ["egg", "apple", "potato", "cake", "bean", "onion", "peach", "loaf", "carrot", "pie"]
MATERIALS = ["paper", "stone", "water", "glass", "winter", "paint", "iron", "silver", "work"]
ADJECTIVES = [
    "old", "small", "new", "clean", "quiet", "light", "heavy", "strange", "green", "famous",
    "large", "busy", "plain", "bright", "odd", "lovely", "narrow", "dusty", "cheap", "elegant",
]
ADVERBS = [
    "again", "quickly", "early", "slowly", "there", "carefully", "late", "twice", "quietly",
    "gladly", "alone", "proudly", "badly", "calmly",
]
NAMES = [
    "Ana", "Omar", "Mei", "Will", "Rose", "Ivan", "Priya", "Mark", "Zoë", "Kofi", "Lena", "José",
    "Hana", "Bill", "Noor", "Sven",
]
SURNAMES = ["Baker", "Chen", "Park", "Okafor", "Silva", "Novak", "Cook", "Haddad"]
DAYS = ["Monday", "Friday", "Sunday", "Tuesday", "Saturday", "Thursday", "Wednesday"]
NUMBERS = ["two", "three", "12", "four", "20", "seven", "1,000", "35"]
PLURALS = {
    "child": "children", "woman": "women", "knife": "knives", "shelf": "shelves", "loaf": "loaves",
    "potato": "potatoes",
}
# fmt: on


def with_s(lemma: str) -> str:
    if lemma.endswith(("s", "x", "ch", "sh")):
        return lemma + "es"
    return lemma[:-1] + "ies" if lemma[-1] == "y" and lemma[-2] not in "aeou" else lemma + "s"


def regular(lemma: str, objects: list[str] | None, subject_role: str = "ARG0") -> Verb:
    past = lemma[:-1] + "ied" if with_s(lemma).endswith("ies") else lemma.removesuffix("e") + "ed"
    return Verb(lemma, past, past, objects, subject_role=subject_role)


# "run" and "leave" have one sense with an object and another without.
TRANSITIVE = [
    Verb("run", "ran", "run", PLACES, "02"),
    Verb("see", "saw", "seen", PEOPLE),
    Verb("read", "read", "read", TEXTS),
    regular("watch", PEOPLE),
    Verb("leave", "left", "left", THINGS, "02"),
    regular("cook", FOODS),
    Verb("find", "found", "found", THINGS),
    regular("paint", THINGS),
    Verb("write", "wrote", "written", TEXTS),
    regular("guard", PLACES),
    Verb("buy", "bought", "bought", THINGS),
    regular("clean", PLACES),
    regular("carry", THINGS),
    regular("review", TEXTS),
    Verb("eat", "ate", "eaten", FOODS),
    regular("guide", PEOPLE),
    regular("sign", TEXTS),
    *(regular(lemma, THINGS) for lemma in ("fix", "move", "borrow", "polish", "repair")),
    *(regular(lemma, PEOPLE) for lemma in ("help", "thank", "follow", "greet", "coach")),
    *(regular(lemma, TEXTS) for lemma in ("copy", "print", "translate", "study")),
]
INTRANSITIVE = [
    Verb("run", "ran", "run", None),
    regular("work", None),
    regular("arrive", None, "ARG1"),
    Verb("leave", "left", "left", None),
    regular("wait", None, "ARG1"),
    Verb("sleep", "slept", "slept", None),
    Verb("fall", "fell", "fallen", None, subject_role="ARG1"),
    *(regular(lemma, None) for lemma in ("laugh", "dance", "rest", "smile", "shout", "hurry")),
]
DITRANSITIVE = [
    Verb("give", "gave", "given", THINGS),
    Verb("send", "sent", "sent", TEXTS),
    Verb("show", "showed", "shown", TEXTS),
    regular("offer", FOODS),
]
REPORTING = [
    Verb("say", "said", "said", None),
    Verb("think", "thought", "thought", None),
    regular("report", None),
    regular("note", None),
]
WISHING = [regular(lemma, None) for lemma in ("want", "try", "hope", "promise", "refuse")]
# Nominative, accusative and possessive, and the features that they share.
PRONOUNS = [
    ("she", "her", "her", "Gender=Fem|Number=Sing|Person=3"),
    ("they", "them", "their", "Number=Plur|Person=3"),
    ("I", "me", "my", "Number=Sing|Person=1"),
    ("he", "him", "his", "Gender=Masc|Number=Sing|Person=3"),
    ("we", "us", "our", "Number=Plur|Person=1"),
]
