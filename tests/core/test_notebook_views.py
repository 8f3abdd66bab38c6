"""What a notebook shows: sentences, recommendations and signatures."""

import inspect
from xml.etree import ElementTree

import pytest

import stagewise
from stagewise import Sentence
from stagewise.recommendation.result import Recommendation, pipeline_words

OWLS = Sentence(
    ("Barn", "owls", "hunt", "<b>&"),
    upos=("NOUN", "NOUN", "VERB", None),
    heads=(2, 3, 0, 3),
    deprels=("compound", "nsubj", "root", "obj"),
)


def texts(sentence):
    """Each text of the drawing with its place. The drawing must be well-formed."""
    nodes = ElementTree.fromstring(sentence._repr_svg_()).findall("{*}text")
    return {node.text: (float(node.get("x")), float(node.get("y"))) for node in nodes}


def test_a_label_stands_between_its_words_and_above_the_arcs_inside():
    found = texts(OWLS.replace(heads=(3, 3, 0, 3)))
    assert found["owls"][0] < found["nsubj"][0] < found["hunt"][0] == found["root"][0]
    assert found["root"][1] < found["compound"][1] < found["nsubj"][1] < found["<b>&"][1]
    assert OWLS._repr_svg_() in OWLS._repr_html_()


@pytest.mark.parametrize("heads", [None, (1, 9, None, -1), (2, 1, 0, 0)])
def test_a_sentence_without_a_tree_is_drawn_too(heads):
    assert texts(OWLS.replace(heads=heads, forms=("a", "\x01", "c", "d"))).keys() > {"a", r"\x01"}


def test_a_frame_has_a_column_for_each_layer_that_is_there():
    frame = OWLS.replace(arguments=[(3, 2, "A0")]).to_frame()
    assert list(frame) == ["form", "upos", "head", "deprel", "roles"]
    assert list(frame.loc[2]) == ["owls", "NOUN", 3, "nsubj", [(3, "A0")]]


def test_entities_are_drawn_under_their_words_and_tagged_in_the_frame():
    sentence = OWLS.replace(entities=[(0, 2, "BIRD")])
    found = texts(sentence)
    assert found["Barn"][0] < found["BIRD"][0] < found["owls"][0]
    assert found["BIRD"][1] > found["NOUN"][1]
    assert list(sentence.to_frame()["entity"]) == ["B-BIRD", "I-BIRD", "O", "O"]


def test_a_recommendation_shows_its_verdict_and_table():
    chain = {
        "pipeline": {"pos": "a<i>"},
        "score": 81.234,
        "words_per_second": 5200.0,
        "winner": True,
    }
    result = Recommendation(
        dataset="toy", objective="LAS F1", settings={}, name="a<i>", pipeline={}, stages=[],
        starts_at="pos", verdict="a<i> wins.", chains=[chain],
    )  # fmt: skip
    verdict, _, header, row = repr(result).splitlines()
    assert (verdict, header.split()) == ("a<i> wins.", ["pipeline", "score", "words/s"])
    assert row.split() == ["a<i>", "81.23", "5,200", "winner"]
    assert "<td>81.23</td>" in result._repr_html_() and "<i>" not in result._repr_html_()


def test_a_hybrid_is_named_by_its_main_system_and_the_stages_of_the_others():
    systems = {"tokenization": "a", "pos": "b", "lemma": "a", "dependency": "b", "ner": "c"}
    assert pipeline_words(systems) == "b, with tokenization and lemma by a, ner by c"


def test_no_public_function_hides_its_parameters():
    for name in dir(stagewise):
        if inspect.isfunction(function := getattr(stagewise, name)):
            parameters = inspect.signature(function).parameters.values()
            assert not any(one.kind is one.VAR_KEYWORD for one in parameters), name


@pytest.mark.parametrize("name", ["compare", "rank", "find"])
def test_a_request_has_its_functions_parameters(name):
    function = getattr(stagewise, name)
    request = getattr(inspect.getmodule(function), f"{name.title()}Request")
    assert [*inspect.signature(request).parameters] == [*inspect.signature(function).parameters]
