"""Users' metrics and factors in the commands that store and read runs."""

import shutil
import sqlite3
import warnings
from contextlib import closing

import pytest

import stagewise
from stagewise import InputError, StagewiseWarning, to_conllu
from stagewise.figures.plotting import plot
from stagewise.report import writing_report as writing

pytestmark = pytest.mark.slow

MEMORISER = "testkit.toy_systems:Memoriser"
HALF = "meta:sent_id~(\\d)\\d$"
SCORERS = """
import stagewise
from pathlib import Path

LONG = int(Path(__file__).with_name("long.txt").read_text())

@stagewise.factor("size")
def size(sentence):
    import names
    return [names.NAMES[len(form) > LONG] for form in sentence.forms]

@stagewise.metric("Coarse", stage="pos")
def coarse(gold, system):
    return [a[:1] == b[:1] for a, b in zip(gold.upos, system.upos)]
"""


@pytest.fixture
def plugin(tmp_path):
    (folder := tmp_path / "scorers").mkdir()
    (folder / "long.txt").write_text("3")
    (folder / "names.py").write_text("NAMES = ['short', 'long']")
    (folder / "mine.py").write_text(SCORERS)
    return folder / "mine.py"


@pytest.fixture
def store(sample, tmp_path):
    """Imports a tagger that calls every `wrong` an N."""

    def run(wrong, data=sample, **options):
        gold = stagewise.read_document(sample / "sample-ud-test.conllu")
        tagged = gold.map(
            lambda s: stagewise.Sentence(
                s.forms, upos=["N" if t == wrong else t for t in s.upos], multiwords=s.multiwords
            )
        )
        (file := tmp_path / "tagged.conllu").write_text(to_conllu(tagged))
        return stagewise.import_predictions(data, file, name=wrong, start="pos", **options)

    return run


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def coarse(db=None):
    """The systems' scores by the plain name, and the number of those under another version's."""
    rows = stagewise.sql("SELECT system, metric, f1 FROM leaderboard ORDER BY system", db=db)
    current = rows[rows["metric"] == "Coarse"]
    scores = {row.system: round(row.f1) for row in current.itertuples()}
    return scores, int(rows["metric"].str.startswith("Coarse@").sum())


def report(monkeypatch, tmp_path, data, **options):
    found = {}
    monkeypatch.setattr(writing, "report_page", lambda content: found.update(content) or "")
    stagewise.write_report(data, tmp_path / "report.html", **options)
    return found, {entry["system"]: entry["curves"] for entry in found["boards"][0]["entries"]}


def test_rescore_adds_what_a_run_with_the_plugin_would_have_stored(store, plugin, database_url):
    columns = "metric, base, factor, bucket, bucket_order, f1, gold_total, system_correct"
    query = f"SELECT {columns} FROM results ORDER BY metric, base, factor, bucket"
    before = len(store("NOUN", db=database_url))
    added = stagewise.rescore("sample-ud", plugin=plugin, by=HALF, db=database_url)
    assert before + added["added"][0] == len(store("NOUN", plugin=plugin, by=HALF))
    rescored = stagewise.sql(query, db=database_url).round(6)
    assert rescored.equals(stagewise.sql(query).round(6))
    assert {("Coarse", "size"), ("Coarse", HALF), ("UPOS", "size")} < set(
        zip(rescored["metric"], rescored["factor"], strict=True)
    )
    with pytest.warns(StagewiseWarning, match=r"mine.py \(size, Coarse\) is not given as --plugin"):
        assert stagewise.rescore("sample-ud", db=database_url)["added"].tolist() == [0]


def test_an_edited_metrics_old_scores_give_up_its_name_until_the_edit_is_undone(
    store, plugin, sample, database_url
):
    options = {"plugin": plugin, "db": database_url}
    store("NOUN", **options)
    edit(plugin, "[:1]", "[:2]")
    with pytest.warns(StagewiseWarning) as warned:
        store("VERB", **options)
    assert any("the metric Coarse has changed since it scored run 1" in str(w) for w in warned)
    assert coarse(database_url) == ({"VERB": 87}, 1)
    stagewise.rescore(sample, **options)
    assert coarse(database_url) == ({"NOUN": 77, "VERB": 87}, 1)
    edit(plugin, "[:2]", "[:1]")
    with pytest.warns(StagewiseWarning, match="has changed since it scored runs 1, 2"):
        store("VERB", **options)
    assert coarse(database_url) == ({"NOUN": 100, "VERB": 87}, 2)


@pytest.mark.parametrize(
    ("name", "old", "new", "is_edit"),
    [
        ("long.txt", "3", "4", True),
        ("names.py", "short", "brief", True),
        ("mine.py", "\n\n", "  # a comment\r\n", False),
        ("mine.py", "[:1]", "[:2]", True),
    ],
)
def test_what_counts_as_an_edit(store, plugin, tmp_path, name, old, new, is_edit):
    store("NOUN", plugin=plugin)
    moved = shutil.move(plugin.parent, tmp_path / "moved")
    edit(moved / name, old, new)
    with warnings.catch_warnings(record=True, action="always") as warned:
        rows = store("NOUN", plugin=moved / "mine.py")
    assert any("the factor size has changed" in str(w.message) for w in warned) == is_edit
    sliced = rows.query("metric == 'UPOS' and base == 'token' and factor.str.startswith('size')")
    assert sliced["factor"].tolist() == ["size", "size"]


def test_a_function_that_is_defined_again_is_another_version(store):
    def prefix(length):
        def same(gold, system):
            return [a[:length] == b[:length] for a, b in zip(gold.upos, system.upos, strict=True)]

        return stagewise.metric("Coarse", stage="pos")(same)

    store("NOUN", plugin=prefix(1))
    store("VERB", plugin=prefix(1))
    assert coarse() == ({"NOUN": 100, "VERB": 87}, 0)
    with pytest.warns(StagewiseWarning, match="has changed"):
        store("NOUN", plugin=prefix(2))
    assert coarse() == ({"NOUN": 77}, 2)


def test_another_word_list_is_another_version_on_other_gold_too(store, plugin, sample, tmp_path):
    store("NOUN", plugin=plugin)
    data = shutil.copytree(sample, tmp_path / "data")
    edit(data / "sample-ud-test.conllu", "farmer\tNOUN", "farm\tNOUN")
    edit(plugin.with_name("long.txt"), "3", "4")
    with pytest.warns(StagewiseWarning, match="the factor size has changed since it scored run 1"):
        store("NOUN", data, plugin=plugin, dataset="other")


def test_merge_brings_added_scores_and_keeps_another_version_apart(store, plugin, tmp_path):
    other = str(tmp_path / "other.db")
    store("NOUN", db=other)
    stagewise.merge(other)
    stagewise.rescore("sample-ud", plugin=plugin, db=other)
    stagewise.merge(other)
    assert coarse() == ({"NOUN": 100}, 0)
    edit(plugin, "[:1]", "[:2]")
    with pytest.warns(StagewiseWarning, match="has changed"):
        store("VERB", plugin=plugin, db=other)
    for _ in range(2):
        with pytest.warns(StagewiseWarning, match="is another version there than here"):
            stagewise.merge(other)
        assert coarse() == ({"NOUN": 100}, 1)


def test_comments_that_are_edited_after_a_run_are_the_ones_that_count(store, sample, tmp_path):
    data = shutil.copytree(sample, tmp_path / "data")
    store("NOUN", data), store("VERB", data)
    edit(data / "sample-ud-test.conllu", "# sent_id = test-001", "# genre = old")
    assert set(stagewise.compare(data, by="meta:genre", resamples=99)["bucket"]) == {"old"}
    stagewise.rescore(data, by="meta:genre")
    edit(data / "sample-ud-test.conllu", "= old", "= new")
    with pytest.warns(StagewiseWarning, match="reads other comments since it scored runs 1, 2"):
        store("NOUN", data, by="meta:genre")
    query = "SELECT DISTINCT system, bucket FROM results WHERE factor = 'meta:genre'"
    assert stagewise.sql(query).values.tolist() == [["NOUN", "new"]]
    assert set(stagewise.compare("sample-ud", by="meta:genre", resamples=99)["bucket"]) == {"new"}


def test_rescore_leaves_out_a_gold_that_lacks_the_comment_unless_all_do(store, sample, tmp_path):
    data = shutil.copytree(sample, tmp_path / "data")
    store("NOUN", data)
    with pytest.raises(InputError, match="unknown comment key 'genre'"):
        stagewise.rescore(data, by="meta:genre")
    edit(data / "sample-ud-test.conllu", "# sent_id = test-001", "# genre = news")
    edit(data / "sample-ud-test.conllu", "farmer\tNOUN", "farm\tNOUN")
    store("VERB", data)
    with pytest.warns(StagewiseWarning, match="nothing is added to run 1: .* unknown comment key"):
        assert stagewise.rescore(data, by="meta:genre")["run_id"].tolist() == [2]


def test_rescore_restores_built_in_cells_that_a_run_lacks(store, home):
    before = len(store("NOUN"))
    with closing(sqlite3.connect(home / "stagewise.db")) as connection, connection:
        lost = connection.execute("DELETE FROM stagewise_scores WHERE factor = 'upos'").rowcount
    assert stagewise.rescore("sample-ud")["added"].tolist() == [lost] != [0]
    assert len(stagewise.sql("SELECT f1 FROM results")) == before


def test_compare_and_the_report_use_the_present_code_for_every_run(
    store, plugin, sample, tmp_path, monkeypatch
):
    store("NOUN", plugin=plugin, by=HALF), store("VERB")
    content, curves = report(monkeypatch, tmp_path, sample)
    assert content["unmarked"] == {"metric": ["Coarse"], "factor": ["size"]}
    assert ("Coarse" in curves["NOUN"], "Coarse" in curves["VERB"]) == (True, False)
    assert HALF in curves["VERB"]["UPOS"]["main"]

    options = {"metric": "Coarse", "plugin": plugin, "show": "systems", "resamples": 99}
    before = stagewise.compare(sample, **options)
    edit(plugin, "[:1]", "[:2]")
    after = stagewise.compare(sample, **options)
    assert before.attrs["signatures"] != after.attrs["signatures"]
    content, curves = report(monkeypatch, tmp_path, sample, plugin=plugin)
    drawn = {n: c["Coarse"]["main"]["all"]["bases"]["token"]["f1"][0] for n, c in curves.items()}
    assert drawn == dict(zip(after["system"], after["f1"].round(2), strict=True))
    assert round(drawn["NOUN"]) == 77


@pytest.mark.parametrize("command", ["run", "recommend", "grid"])
@pytest.mark.parametrize("fault", ["plugin", "key"])
def test_a_fault_shows_before_any_training(sample, plugin, tmp_path, toy_log, cli, command, fault):
    edit(plugin, "in sentence.forms", "in sentence.forms[1:]")
    (grid := tmp_path / "grid.toml").write_text(f'data = "{sample}"\nsystems = "{MEMORISER}"')
    arguments = {
        "run": [sample, MEMORISER, "pos"],
        "recommend": [sample, "--systems", MEMORISER, "--bucket", "x", "-o", tmp_path / "p.toml"],
        "grid": [grid],
    }[command]
    flags = ["--plugin", plugin, "--by", "size"] if fault == "plugin" else ["--by", "meta:genre"]
    result = cli(command, *arguments, *flags)
    message = "wrong length" if fault == "plugin" else "Choose from: sent_id, text"
    assert (result.returncode, message in result.stderr, toy_log()) == (2, True, [])


def test_a_plugin_that_fails_on_the_output_alone_loses_no_run(store, plugin):
    edit(plugin, "b[:1]", "b[:1] * bool(b == 'X' or b[1])")
    with pytest.raises(InputError, match=r"(?s)Coarse .* raised IndexError.*Run 1 is stored"):
        store("NOUN", plugin=plugin)
    assert len(stagewise.runs()) == 1 and coarse() == ({}, 0)


def test_a_grid_and_recommend_score_by_a_plugin(sample, plugin, tmp_path, cli):
    (grid := tmp_path / "grid.toml").write_text(
        f'plugin = "scorers/mine.py"\nby = "meta:sent_id~[a-z]+"\ndata = "{sample}"\n'
        f'systems = "{MEMORISER}"\nstage = "pos"\nsplit = "dev"\n'
        'show = [{metric = "Coarse", factor = "size", bucket = "long"}]'
    )
    assert set(stagewise.grid(grid, workers=1)["status"]) == {"done"}
    query = "SELECT bucket, f1 FROM results WHERE metric = 'Coarse' AND base = 'token' AND factor "
    stored = dict(stagewise.sql(query + "IN ('size', 'meta:sent_id~[a-z]+')").values)
    assert set(stored) == {"short", "long", "dev"}
    assert stagewise.grid_results(grid)["value"].tolist() == [stored["long"]]

    aim = {"metric": "Coarse", "by": "size", "bucket": "long", "plugin": plugin, "start": "pos"}
    result = stagewise.recommend(sample, **aim)
    assert result.stages[0]["score"] == stored["long"] and result.confirmed
    with pytest.raises(InputError, match="unknown size bucket in the dev split 'huge'"):
        stagewise.recommend(sample, **aim | {"bucket": "huge"})

    chains = plot("frontier", [sample], resamples=9, **aim).rows
    assert {row["f1"] for row in chains} == {stored["long"]}

    edit(plugin, "a[:1] == b[:1]", "False")
    with pytest.warns(StagewiseWarning, match="a recommendation by a plug-in that is changed"):
        assert {row["f1"] for row in plot("frontier", [sample], resamples=9, **aim).rows} == {0}
    assert set(stagewise.rank(sample, **aim)["f1"]) == {0}
    assert stagewise.grid_results(grid)["value"].tolist() == [0]
    assert stagewise.recommend(sample, no_run=True, **aim).stages[0]["score"] == 0
