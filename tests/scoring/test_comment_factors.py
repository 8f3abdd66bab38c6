import pytest

import stagewise
from stagewise import Document, InputError, Sentence, StagewiseWarning


def document(*comments):
    return Document(Sentence(["a"], upos=["X"], comments=lines) for lines in comments)


def sizes(gold, by, system=None, metric="UPOS"):
    rows = stagewise.score(gold, system or gold, metric=metric, by=by)
    return dict(zip(rows["bucket"], rows["gold_total"], strict=True))


@pytest.mark.parametrize("by", ["meta:genre", "meta::genre", "meta:meta::genre"])
def test_a_document_passes_its_comment_on_to_its_sentences_and_no_further(by):
    gold = document(
        ["# newdoc id = 1", "# meta::genre = news"],
        ["#genre=quote = said "],
        [],
        ["# newdoc"],
        [],
    )
    with pytest.warns(
        StagewiseWarning, match="no value for 2 of 5 sentences, first for sentence 4"
    ):
        assert sizes(gold, by) == {"news": 2, "quote = said": 1, "invalid": 2}


def test_without_documents_a_comment_holds_until_the_next():
    gold = document(["# year = 1999"], [], ["# year = 800"], [], [])
    assert list(sizes(gold, "meta:year").items()) == [("800", 3), ("1999", 2)]


def test_a_pattern_gives_its_first_group_or_else_its_match():
    gold = document(["# sent_id = emea-1"], ["# sent_id = emea-2"], ["# sent_id = wiki~3"])
    assert sizes(gold, r"meta:sent_id~^([a-z]+)[-~](\d)") == {"emea": 2, "wiki": 1}
    assert sizes(gold, r"meta:sent_id~\d") == {"1": 1, "2": 1, "3": 1}


def test_the_systems_comments_and_sentence_breaks_do_not_count():
    gold = document(["# genre = a"], ["# genre = b"])
    system = Document([Sentence(["a", "a"], upos=["X", "Y"], comments=["# genre = c"])])
    rows = stagewise.score(gold, system, metric="UPOS", by="meta:genre")
    assert rows[["bucket", "system_total", "f1"]].values.tolist() == [["a", 1, 100], ["b", 1, 0]]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("meta:gnere", "unknown comment key 'gnere'. Did you mean 'genre'. Choose from: genre, id"),
        ("meta:genre~^x", r"the pattern \^x matches nothing in any genre. The first are 'news'"),
        ("meta:genre~(", "is not a regular expression"),
        ("meta:", "write meta:KEY or meta:KEY~REGEX"),
    ],
)
def test_a_wrong_key_or_pattern_is_refused(by, message):
    with pytest.raises(InputError, match=message):
        sizes(document(["# newpar", "# id = 1", "# meta::genre = news"]), by)


def test_the_domains_of_sequoia_add_up(shared):
    gold = stagewise.read_document(next(shared.glob("data/UD_French-Sequoia/*test.conllu")))
    found = sizes(gold, "meta:sent_id~^([A-Za-z]+)", metric="Sentences")
    assert found == {"Europar": 87, "annodis": 68, "emea": 148, "frwiki": 153}
