"""Pickles name modules, and the key of an adapter that is passed as an object is its pickle."""

import pickle

from stagewise import Document, Sentence, Stage


def test_the_data_model_pickles_under_its_released_names():
    document = Document([Sentence(("a", "b"), multiwords=((1, 2, "ab"),))])
    data = pickle.dumps([Stage.POS, document])
    for module in (b"stagewise.stages", b"stagewise.document", b"stagewise.sentence"):
        assert module in data
    assert pickle.loads(data) == [Stage.POS, document]


def test_a_sentence_without_confidences_pickles_as_in_the_first_release():
    assert len(Sentence(("a",)).__getstate__()) == 16
    assert pickle.loads(pickle.dumps(Sentence(("a",)))).confidences is None
    assert pickle.loads(pickle.dumps(Sentence(("a",), confidences=[0.5]))).confidences == (0.5,)
