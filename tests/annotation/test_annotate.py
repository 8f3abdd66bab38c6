import io
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from udtools import Validator

import stagewise
from stagewise import InputError, Stage, parse_conllu, read_document
from stagewise.annotation import annotator as annotating
from stagewise.runtime.allow_list import stage_input
from stagewise.storage.database import Database
from stagewise.support.output_files import OutputFile

TOYS = "testkit.toy_systems"
SAVED = Path(__file__).parents[1] / "fixtures" / "models" / "0.1"
CONLLU = """\
# sent_id = own
# note = keep me
# text = I can't.
1\tI\tI\tPRON\t_\t_\t2\tnsubj\t2:nsubj\tGloss=me
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\tNote=short|SpaceAfter=No
2\tca\tcan\tAUX\t_\t_\t0\troot\t0:root\t_
3\tn't\tnot\tPART\t_\t_\t2\tadvmod\t2:advmod\t_
3.1\tgo\tgo\tVERB\t_\t_\t_\t_\t2:xcomp\t_
4\t.\t.\tPUNCT\t_\t_\t2\tpunct\t2:punct\t_

1\tNo\tno\tINTJ\t_\t_\t0\troot\t0:root\t_

"""


@pytest.fixture
def pipeline(tmp_path):
    def write(**systems):
        path = tmp_path / "toy.toml"
        tables = (
            f'[stages.{stage}]\nsystem = "{TOYS}:{name}"\n' for stage, name in systems.items()
        )
        path.write_text("".join(tables))
        return path

    return write


@pytest.fixture
def given(tmp_path):
    def write(content):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def is_valid(path):
    return Validator(lang="ud", level=2, output=None).validate_files([str(path)]).passed()


@pytest.mark.slow
def test_raw_text_gets_what_run_predicts_as_valid_conllu(cli, sample, home, given, tmp_path):
    text = stage_input(read_document(sample / "sample-ud-test.conllu"), Stage.TOKENIZATION).text
    output = tmp_path / "out.conllu"
    result = cli("annotate", SAVED / "udpipe.toml", given(text + "\n"), "-o", output)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert {path.name for path in home.iterdir()} == {"written"}
    assert is_valid(output)
    scores = stagewise.run(sample, SAVED / "udpipe.toml", "dependency", start="tokenization")
    database = Database.open()
    predicted = database.predictions(int(scores.run_id.iloc[0]))

    def layers(sentence):
        return sentence.text, sentence.replace(
            comments=(), misc=None, space_after=None, multiwords=()
        )

    assert list(map(layers, read_document(output))) == list(map(layers, predicted))


def test_conllu_keeps_its_comments_misc_and_earlier_layers(cli, pipeline, given):
    path = given(CONLLU)
    result = cli("annotate", pipeline(dependency="LeftBranching"), path, "-o", path, "--overwrite")
    assert (result.returncode, result.stderr) == (0, "")
    assert is_valid(path)
    before, after = parse_conllu(CONLLU)[0], read_document(path)
    tree = {"heads": range(4), "deprels": ["root", "dep", "dep", "dep"]}
    assert after[0] == before.replace(**tree, deps=None, empty_nodes=())
    assert after[1].comments == ("# sent_id = added-2", "# text = No")


def test_no_system_sees_the_layers_from_the_start_on(cli, pipeline, given, toy_log):
    toy = pipeline(pos="Echo", dependency="Echo")
    result = cli("annotate", toy, given(CONLLU))
    assert "\tcan\t" in result.stdout and "nsubj" not in result.stdout  # no stage makes lemmas
    for seen in toy_log():
        assert not any(gold in seen for gold in ("PRON", "nsubj", "\tcan\t", "'can'"))
    result = cli("annotate", toy, given(CONLLU), "--from", "dependency")
    (seen,) = toy_log()
    assert "PRON" in seen and "PRON" in result.stdout
    assert "nsubj" not in seen and "Gloss" not in seen


def test_skipping_a_stage_that_the_input_lacks_is_warned_of(cli, pipeline, given):
    toy = pipeline(pos="Echo", dependency="LeftBranching")
    for content, warnings in (("1\tNo" + "\t_" * 8, 1), (CONLLU, 0)):
        result = cli("annotate", toy, given(content), "--from", "dependency")
        assert result.returncode == 0, result.stderr
        assert result.stderr.count("the input has no pos annotation") == warnings


def test_roles_are_valid_in_misc_and_read_back_from_either_place(cli, pipeline, sample, tmp_path):
    (tmp_path / "roles.py").write_text(
        "from stagewise import NLPSystem\n"
        "class Roles(NLPSystem):\n"
        "    stages = {'srl'}\n"
        "    def predict(self, stage, document):\n"
        "        return document.map(\n"
        "            lambda s: s.replace(arguments=[(p, len(s), 'A0') for p in s.predicates]))\n"
    )
    (tmp_path / "roles.toml").write_text('[stages.srl]\nsystem = "roles.py:Roles"')
    source = sample.with_name("sample-srl") / "sample-up-dev.conllu"
    expected = [tuple((p, len(s), "A0") for p in s.predicates) for s in read_document(source)]
    for place in ("misc", "columns"):
        output = tmp_path / place
        cli("annotate", tmp_path / "roles.toml", source, "-o", output, "--semantics", place)
        assert [sentence.arguments for sentence in read_document(output)] == expected
    assert is_valid(tmp_path / "misc")
    assert "SrlRoles" not in (tmp_path / "columns").read_text()


def test_a_pipeline_loads_once_for_every_kind_of_source(pipeline, given, monkeypatch):
    monkeypatch.setattr(annotating, "BATCH_WORDS", 3)
    text = "Café au lait.\r\nEncore?"
    others = set(psutil.Process().children())
    toy = pipeline(tokenization="Memoriser", dependency="LeftBranching")
    with stagewise.Pipeline(toy) as loaded:
        first = list(loaded.annotate(text))
        workers = set(psutil.Process().children()) - others
        assert [(s.text, s.heads) for s in first] == [
            ("Café au lait.", (0, 1, 2, 3)),
            ("Encore?", (0, 1)),
        ]
        for source, options in (
            (io.StringIO(text), {}),
            (io.BytesIO(text.encode("utf-16")), {}),
            (given(text.encode("cp1252")), {"encoding": "cp1252"}),
            (stagewise.Document(text=text), {}),
            (first, {}),
            (first, {"start": "tokenization"}),
        ):
            assert list(loaded.annotate(source, **options)) == first
        assert next(loaded.annotate(CONLLU, input_format="text")).forms[0] == "#"
        with pytest.raises(InputError, match="expected a string"):
            list(loaded.annotate(["One.", "Two."]))
        assert set(psutil.Process().children()) - others == workers
    # A worker and its guard for each of the two stages.
    assert len(workers) == 4 and not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("content", [b"", b" \r\n\n", b"\xef\xbb\xbf"])
def test_empty_input_gives_empty_output(cli, pipeline, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    result = cli("annotate", pipeline(dependency="LeftBranching"))
    assert (result.returncode, result.stdout) == (0, "")
    assert "input is empty" in result.stderr


@pytest.mark.parametrize(
    ("systems", "content", "options", "message"),
    [
        ({"pos": "Echo"}, "Raw text.", [], "has no tokenization stage"),
        ({"pos": "Memoriser"}, CONLLU, [], "pos stage: Memoriser has no model"),
        ({"pos": "LeftBranching"}, CONLLU, [], "has no pos stage"),
        ({"pos": "Echo"}, "Raw text.", ["--from", "pos"], "needs CoNLL-U"),
        ({"pos": "Echo"}, CONLLU, ["--from", "srl"], "nothing to predict"),
        ({"pos": "Echo"}, CONLLU.replace("\t2\tnsubj", "\tx\tnsubj"), [], "input:4"),
        ({"pos": "Echo"}, b"one\ncaf\xe9 noir", [], "input:2: byte 0xE9"),
        ({"pos": "Echo"}, CONLLU, ["--input-format", "xml"], "unknown input format"),
    ],
)
def test_a_refusal_leaves_the_old_output(
    cli, pipeline, given, tmp_path, systems, content, options, message
):
    output = tmp_path / "results" / "out.conllu"
    OutputFile(output).write("old")
    result = cli("annotate", pipeline(**systems), given(content), "-o", output, *options)
    assert result.returncode == 2 and message in result.stderr
    assert [file.read_text() for file in output.parent.iterdir()] == ["old"]


def test_a_crash_in_a_later_batch_leaves_no_output(cli, pipeline, given, tmp_path, monkeypatch):
    monkeypatch.setattr(annotating, "BATCH_WORDS", 1)
    toy = pipeline(pos="Faulty[fault=drop,sentence=No]")
    result = cli("annotate", toy, given(CONLLU), "-o", tmp_path / "results" / "out.conllu")
    assert result.returncode == 1 and "Faulty (pos)" in result.stderr
    assert not list(tmp_path.glob("results/*"))


def test_a_closed_pipe_ends_it_quietly(command, given):
    arguments = [*command, "annotate", f"{TOYS}:LeftBranching"]
    with (
        given(CONLLU * 2000).open("rb") as file,
        subprocess.Popen(
            arguments,
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=Path(__file__).parents[1],
        ) as process,
    ):
        assert process.stdout.readline() == b"# sent_id = own\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
