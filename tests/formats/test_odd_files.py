import bz2
import csv
import gzip
import io
import lzma
import random
import re
import tracemalloc

import pytest

from stagewise import InputError, parse_conllu, read_document, to_conllu
from stagewise.core import limits
from stagewise.formats import unpacking
from stagewise.formats.decoding import stream_text
from stagewise.formats.reading import stream_sentences
from support.tables import CONLLU, FORMATS, UP_ENGLISH, words


def spreadsheet(text, quoting=csv.QUOTE_MINIMAL):
    rows = [line.split("\t") for line in text.splitlines()]
    width = max(map(len, rows))
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter="\t", quoting=quoting)
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return saved.getvalue().encode()


SAVED = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-without-mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cr-cr-lf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "joined": lambda text: text.replace("\n\n", "\n\n\ufeff").encode() + b"\x1a",
    "no-blank-lines": lambda text: text.replace("\n\n", "\n").strip().encode(),
    "extra-blank-lines": lambda text: ("\n" + text.replace("\n\n", "\n \t\n\xa0\n\n")).encode(),
    "trailing-tabs": lambda text: text.replace("\n", "\t\n").encode(),
    "spreadsheet": spreadsheet,
    "all-quoted": lambda text: spreadsheet(text, csv.QUOTE_ALL),
}


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        path = tmp_path / "f.conllu"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_document(path, **options)

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FORMATS)
def test_how_a_file_was_saved_changes_nothing(read, name, saved):
    assert read(SAVED[saved](FORMATS[name])) == parse_conllu(FORMATS[name])


@pytest.mark.parametrize("saved", SAVED)
def test_where_chunks_end_changes_nothing(read, monkeypatch, saved):
    whole = parse_conllu(CONLLU * 2)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 17)
    chunked = read(SAVED[saved](CONLLU * 2))
    assert chunked == whole
    monkeypatch.undo()
    assert chunked.columns.lines.tolist() == read(SAVED[saved](CONLLU * 2)).columns.lines.tolist()


def test_streams():
    data = SAVED["powershell"](CONLLU)
    assert "".join(stream_text(io.BytesIO(data), source="-")) == CONLLU
    assert tuple(stream_sentences(io.BytesIO(data), source="-")) == parse_conllu(CONLLU).sentences


def test_a_range_of_one_word_is_dropped(read):
    assert read("1-1\tw" + "\t_" * 8 + "\n" + words(0, 1)) == read(words(0, 1))


@pytest.mark.parametrize("encoding", ["big5", "gbk"])
def test_chinese_encodings(read, encoding):
    with pytest.raises(InputError, match=rf"f\.conllu:2: .*--encoding {encoding}"):
        read(CONLLU.encode(encoding))
    assert read(CONLLU.encode(encoding), encoding=encoding) == parse_conllu(CONLLU)
    with pytest.warns(match="valid UTF-8"):
        assert read(CONLLU, encoding=encoding) == parse_conllu(CONLLU)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("# only a comment\n", ":1: no sentences"),
        (words(0).replace("\t", " "), ":1: .*separated by spaces"),
        (words(0, 1).replace("\t1\t", "\t"), ":2: 9 columns"),
        (words(0, "x"), ":2: the head 'x'"),
        (words(0, 1).replace("\n2", "\n3"), ":2: word ID 3"),
        (words(0, 0).replace("\n2", "\n\n2"), ":3: ID 2 follows a blank line"),
        (CONLLU.replace("2-3", "03-Feb"), ":4: .*spreadsheet"),
        (CONLLU.replace("2-3", "45325"), ":4: .*spreadsheet"),
        (CONLLU.replace("2-3", "2-9"), ":4: .*past the end"),
        (UP_ENGLISH.replace("\tC-V", ""), ":3: 11 columns"),
        (gzip.compress(CONLLU.encode(), mtime=0)[:-9], ": .*cut short"),
        (b"PK\x03\x04", ":1: .*zip"),
        (words(0) + "\0", ":3: a NUL byte"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, data, message):
    with pytest.raises(InputError, match=r"f\.conllu" + message):
        read(data, gold=False)


@pytest.mark.parametrize(
    ("heads", "cause"),
    [((0, 3, 2), "cycle"), ((0, 0), "second root"), ((0, 9), "outside"), ((0, None), "missing")],
)
def test_broken_trees_are_refused_only_in_gold(read, heads, cause):
    text = words(*heads).replace("None", "_")
    assert read(text, gold=False)[0].heads == heads
    with pytest.raises(InputError, match=f":2: .*{cause}"):
        read(text)


def test_problems_are_listed_together(read):
    with pytest.raises(InputError) as refusal:
        read(words(1) * 10 + words(0, 0))
    message = str(refusal.value)
    assert re.findall(r":(\d+):", message) == ["1", "3", "5", "22"]
    assert "7 more" in message


@pytest.mark.parametrize("unit", [b"x", b"\n", b"# comment\n", words(0).encode()])
def test_bombs_are_refused_in_little_memory(read, monkeypatch, unit):
    monkeypatch.setattr(limits, "FILE_BYTES", 40 * limits.MEGABYTE)
    monkeypatch.setattr(limits, "SENTENCE_BYTES", 5 * limits.MEGABYTE)
    monkeypatch.setattr(unpacking, "_MEASURE_AFTER", 0 if unit.startswith(b"1") else 1 << 25)
    bomb = gzip.compress(unit * (limits.MEGABYTE // len(unit))) * 200
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the limit of"):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 30 * limits.MEGABYTE
    finally:
        tracemalloc.stop()


def test_the_longest_sentence(read):
    assert read(words(*range(limits.SENTENCE_WORDS))).word_count == limits.SENTENCE_WORDS
    with pytest.raises(InputError, match=r":1: .*100,000 words"):
        read(words(*range(limits.SENTENCE_WORDS + 1)))


def test_the_validators_files_are_read_or_refused_with_a_line(shared):
    paths = sorted((shared / "data/format-tests").glob("*/*.conllu"))
    assert paths
    for path in paths:
        rows = [line.split("\t") for line in path.read_text("utf-8").split("\n")]
        try:
            forms = [form for sentence in read_document(path) for form in sentence.forms]
        except InputError as error:
            assert re.search(re.escape(path.name) + r":\d+: ", str(error))
            assert path.parent.name != "valid" or path.name == "empty-file.conllu"
        else:
            assert forms == [row[1] for row in rows if row[0].isdigit()]


PIECES = [*'\t\n\r "#_-.|01Yé\1', "", "\n\n", "1-2", "0.1", "9" * 30, "²", "\ufeff", "SrlSense="]


@pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_are_read_or_refused(name):
    generator = random.Random(1)
    for _ in range(150):
        pieces = re.split(r"([\t\n])", FORMATS[name])
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(pieces))
            pieces[start : start + generator.choice([0, 1, 1, 20])] = [generator.choice(PIECES)]
        try:
            document = parse_conllu("".join(pieces), gold=generator.random() < 0.3)
        except InputError as error:
            assert re.search(r"<text>:\d+: ", str(error))
        else:
            assert sum(map(len, document)) == document.word_count
            assert [s.forms for s in parse_conllu(to_conllu(document))] == [
                s.forms for s in document
            ]
