"""The metrics. Each is one function that says which units are right."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stagewise.core.columns import Mask
from stagewise.core.stages import Kind, Layer, Stage
from stagewise.scoring.alignment.arrays import Both, marked
from stagewise.scoring.alignment.labels import CONTENT_RELATIONS, LABELS
from stagewise.scoring.alignment.units import Unit, Units
from stagewise.scoring.alignment.word_comparison import AlignedWords
from stagewise.scoring.metrics.factors import BASES, FACTORS

TREE = ("heads", "deprels")
TAGS = ("upos", "xpos", "feats")
MORPHOLOGY = ("upos", "feats")
FRAMES = ("senses", "arguments")

WordRule = Callable[[AlignedWords], Mask]
UnitRule = Callable[[Units], Both[Mask]]


@dataclass(frozen=True)
class Metric:
    name: str
    stage: Stage
    unit: str
    description: str
    # The layers that both sides must have.
    needs: tuple[str, ...]
    # Marks each side's correct units, given "main" or "full".
    judge: Callable[[Units, str], Both[Mask]]
    # Whether it is scored with full labels as well as main ones.
    labelled: bool = False
    # The main labels of the words that count, if not all do.
    relations: frozenset[str] | None = None
    # For a user's metric: the words that count, and whether the system has all that it reads.
    eligible: Callable[[Units, str], Both[Mask]] | None = None
    scorable: Callable[[Units], bool] = lambda units: True
    # The layers that the system must have if the gold does.
    reads: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return LABELS if self.labelled else LABELS[:1]

    @property
    def bases(self) -> tuple[str, ...]:
        return tuple(b for b in BASES if b not in FACTORS or FACTORS[b].applies_to(self.unit))


# The built-in ones.
METRICS: dict[str, Metric] = {}


def metric(
    name: str, stage: Stage, unit: str, needs: tuple[str, ...] = ()
) -> Callable[[UnitRule], UnitRule]:
    """Registers a function that marks the correct units of both sides."""

    def register(rule: UnitRule) -> UnitRule:
        METRICS[name] = Metric(
            name, stage, unit, rule.__doc__ or "", needs, lambda units, _: rule(units)
        )
        return rule

    return register


def word_metric(
    name: str,
    stage: Stage,
    needs: tuple[str, ...] = (),
    *,
    labelled: bool = False,
    relations: frozenset[str] | None = None,
    reads: tuple[str, ...] = (),
) -> Callable[[WordRule], WordRule]:
    """Registers a function that marks the correct pairs. A word without a partner is wrong."""

    def register(rule: WordRule) -> WordRule:
        def judge(units: Units, labels: str) -> Both[Mask]:
            right = rule(AlignedWords(units, labels))
            gold, system = units.alignment.words
            return Both(
                marked(gold[right], units.gold.size), marked(system[right], units.system.size)
            )

        about = rule.__doc__ or ""
        METRICS[name] = Metric(
            name, stage, Unit.WORD, about, needs, judge, labelled, relations, reads=reads
        )
        return rule

    return register


@metric("Tokens", Stage.TOKENIZATION, Unit.TOKEN)
def tokens(units: Units) -> Both[Mask]:
    """The token starts and ends at the right characters."""
    counts = [len(side.surface.first_words) for side in units.sides]
    return Both(*map(marked, units.alignment.tokens, counts))


@metric("Sentences", Stage.TOKENIZATION, Unit.SENTENCE)
def sentences(units: Units) -> Both[Mask]:
    """The sentence starts and ends at the right characters."""
    counts = [len(side.sentence_lengths) for side in units.sides]
    return Both(*map(marked, units.alignment.sentences, counts))


@word_metric("Words", Stage.TOKENIZATION)
def words(pairs: AlignedWords) -> Mask:
    """The word is aligned with one on the other side."""
    return np.ones(len(pairs), bool)


@word_metric("UPOS", Stage.POS, ("upos",))
def universal_tag(pairs: AlignedWords) -> Mask:
    """The universal tag is right."""
    return pairs.same("upos")


@word_metric("XPOS", Stage.POS, ("xpos",))
def specific_tag(pairs: AlignedWords) -> Mask:
    """The language-specific tag is right."""
    return pairs.same("xpos")


@word_metric("UFeats", Stage.POS, ("feats",))
def features(pairs: AlignedWords) -> Mask:
    """The universal features are right, in any order."""
    return pairs.same("feats")


@word_metric("AllTags", Stage.POS, TAGS)
def all_tags(pairs: AlignedWords) -> Mask:
    """Both tags and the universal features are right."""
    return pairs.same(*TAGS)


@word_metric("Lemmas", Stage.LEMMA, ("lemmas",))
def lemma(pairs: AlignedWords) -> Mask:
    """The lemma is right, or the gold gives none."""
    return pairs.same("lemmas") | pairs.gold_lacks("lemmas")


@word_metric("LA", Stage.DEPENDENCY, ("deprels",), labelled=True)
def label(pairs: AlignedWords) -> Mask:
    """The label is right."""
    return pairs.same("deprels")


@word_metric("UAS", Stage.DEPENDENCY, ("heads",))
def attachment(pairs: AlignedWords) -> Mask:
    """The head is right."""
    return pairs.same_head


@word_metric("LAS", Stage.DEPENDENCY, TREE, labelled=True)
def labelled_attachment(pairs: AlignedWords) -> Mask:
    """The head and the label are both right."""
    return pairs.same_head & pairs.same("deprels")


@word_metric("CLAS", Stage.DEPENDENCY, TREE, labelled=True, relations=CONTENT_RELATIONS)
def content_attachment(pairs: AlignedWords) -> Mask:
    """LAS, over content words."""
    return labelled_attachment(pairs)


@word_metric(
    "MLAS", Stage.DEPENDENCY, TREE, labelled=True, relations=CONTENT_RELATIONS, reads=MORPHOLOGY
)
def morphology_aware_attachment(pairs: AlignedWords) -> Mask:
    """CLAS with the right UPOS and features, on the word and on its functional children."""
    right = labelled_attachment(pairs) & pairs.same(*MORPHOLOGY)
    return right & pairs.function_words(right)


@word_metric(
    "BLEX", Stage.DEPENDENCY, TREE, labelled=True, relations=CONTENT_RELATIONS, reads=("lemmas",)
)
def bilexical_attachment(pairs: AlignedWords) -> Mask:
    """CLAS with the right lemma."""
    return labelled_attachment(pairs) & lemma(pairs)


@word_metric("Branch", Stage.DEPENDENCY, TREE, labelled=True)
def branch(pairs: AlignedWords) -> Mask:
    """The word and each of its ancestors have the right head and label."""
    return pairs.up_to_root(labelled_attachment(pairs))


@metric("ELAS", Stage.DEPENDENCY, Unit.EDGE, ("deps",))
def enhanced_attachment(units: Units) -> Both[Mask]:
    """The enhanced edge has the right head and whole label."""
    return units.graphs.same_edge


@metric("EULAS", Stage.DEPENDENCY, Unit.EDGE, ("deps",))
def enhanced_universal_attachment(units: Units) -> Both[Mask]:
    """The enhanced edge has the right head and main label."""
    return units.graphs.same_universal_edge


@metric("Predicates", Stage.PREDICATE, Unit.PREDICATE, ("senses",))
def predicates(units: Units) -> Both[Mask]:
    """The word is a predicate on both sides."""
    return units.semantics.same_predicate


@metric("Senses", Stage.PREDICATE, Unit.PREDICATE, ("senses",))
def senses(units: Units) -> Both[Mask]:
    """The predicate has the right sense."""
    return units.semantics.same_sense


@metric("Arguments", Stage.SRL, Unit.ARGUMENT, ("arguments",))
def arguments(units: Units) -> Both[Mask]:
    """The argument has the right predicate, word and role."""
    return units.semantics.same_argument


@metric("UnlabeledArguments", Stage.SRL, Unit.ARGUMENT, ("arguments",))
def unlabeled_arguments(units: Units) -> Both[Mask]:
    """The argument has the right predicate and word."""
    return units.semantics.same_cell


@metric("Semantic", Stage.SRL, Unit.SEMANTIC, FRAMES)
def semantic(units: Units) -> Both[Mask]:
    """Senses and Arguments, pooled."""
    return Both(*map(np.append, senses(units), arguments(units)))


@metric("UnlabeledSemantic", Stage.SRL, Unit.SEMANTIC, FRAMES)
def unlabeled_semantic(units: Units) -> Both[Mask]:
    """Predicates and UnlabeledArguments, pooled."""
    return Both(*map(np.append, predicates(units), unlabeled_arguments(units)))


@metric("Propositions", Stage.SRL, Unit.PROPOSITION, FRAMES)
def propositions(units: Units) -> Both[Mask]:
    """The predicate has the right sense and exactly the right arguments."""
    return Both(*map(np.logical_and, senses(units), units.semantics.all_arguments_right()))


@metric("SemanticExactMatch", Stage.SRL, Unit.ANNOTATED_SENTENCE, FRAMES)
def semantic_exact_match(units: Units) -> Both[Mask]:
    """Every sense and argument in the gold sentence is right, and the system adds none."""
    flawless = units.semantics.flawless_sentences()
    return Both(flawless, flawless)


def _span_metrics(stage: Stage, layer: Layer) -> None:
    """Registers `Things`, `UnlabeledThings` and `PartialThings` for a span layer named `things`."""
    name, unit = layer.name.title().replace("_", ""), layer.item

    @metric(name, stage, unit, (layer.name,))
    def labelled(units: Units) -> Both[Mask]:
        """The span starts and ends at the right characters, and has the right type."""
        return units.spans[unit].same_type

    @metric(f"Unlabeled{name}", stage, unit, (layer.name,))
    def unlabelled(units: Units) -> Both[Mask]:
        """The span starts and ends at the right characters."""
        return units.spans[unit].same_bounds

    @metric(f"Partial{name}", stage, unit, (layer.name,))
    def partial(units: Units) -> Both[Mask]:
        """The span overlaps one of its type. Each span earns credit for one other at most."""
        return units.spans[unit].same_type_overlapping


for _stage in Stage:
    for _layer in _stage.spec.layers:
        if _layer.kind is Kind.SPANS:
            _span_metrics(_stage, _layer)
