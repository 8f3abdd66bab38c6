import json

import pytest

import stagewise
from stagewise import Document, InputError, Sentence, StagewiseWarning
from stagewise.figures.plotting import KINDS
from testkit import staged_systems
from testkit.treebanks import store_tagger, write_treebank

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]

MINE = "from testkit.staged_systems import *\nclass Mine({}): pass"
ODD = r"_a $\bad{ x$ 分词器 <b>"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The database of a memoriser on two treebanks, and of one imported system."""
    folder = tmp_path_factory.mktemp("study")
    north, south = write_treebank(folder, "north"), write_treebank(folder, "south", 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STAGEWISE_HOME", str(folder))
        patch.delenv("STAGEWISE_DATABASE_URL", raising=False)
        for data, training in [
            (north, {}),
            (south, {}),
            (north, {"train_on": south}),
            (north, {"train_size": 5}),
        ]:
            stagewise.run(data, "testkit.toy_systems:Memoriser", "pos", **training)
        for data in (north, south):
            store_tagger(data, ODD, range(10))
    return str(folder / "stagewise.db")


def texts(figure):
    from matplotlib.text import Text

    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def test_a_curve_joins_the_sizes_of_one_training_set(study):
    (axes,) = stagewise.plot("curve", "north", db=study).axes
    (line,), (bars, _) = axes.lines, axes.collections
    scores = stagewise.compare("north", show="systems", db=study).set_index("system")
    shown = scores.loc[["Memoriser[train_size=5]", "Memoriser"]]
    assert line.get_xydata().tolist() == [[20, shown["f1"].iloc[0]], [160, 75]]
    ends = [bar[:, 1].tolist() for bar in bars.get_segments()]
    assert ends == shown[["ci_low", "ci_high"]].to_numpy().tolist()


def test_a_matrix_has_training_data_down_and_test_data_across(study):
    (axes,) = stagewise.plot("transfer", "north", "south", db=study).axes
    moved = stagewise.compare("north", "Memoriser[train_on=south]", show="systems", db=study)
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert (cells[0, 0], cells[1, 0]) == ("75.0", "n/a")
    assert cells[0, 1] == f"{moved['f1'].item():.1f}" != "75.0"
    assert [label.get_text() for label in axes.get_yticklabels()] == ["north", "south"]


def test_a_ranking_draws_what_rank_gives(study):
    with pytest.warns(StagewiseWarning, match="has no macro average"):
        (axes,) = stagewise.plot("ranking", "north", "south", db=study).axes
    macro = stagewise.rank("north", "south", db=study).query("dataset == 'macro'")
    assert list(axes.lines[0].get_xdata()) == list(macro["f1"])
    assert axes.get_yticklabels()[0].get_text().split() == f"1. {ODD}".split()


def test_a_factor_has_each_buckets_score_and_names_what_it_leaves_out(study):
    with pytest.warns(StagewiseWarning, match="not drawn: 1 of 4, with 12.5%"):
        stagewise.plot("factor", ["north"], by="frequency", systems="*=south]", db=study)
    figure = stagewise.plot("factor", ["north"], by="upos", systems=[ODD], db=study)
    rows = figure.rows
    expected = {"NOUN": pytest.approx(600 / 7), "VERB": 100, "PROPN": 100, "PUNCT": 100}
    assert {row["bucket"]: row["f1"] for row in rows} == expected
    assert list(figure.axes[0].lines[0].get_xdata()) == [row["f1"] for row in rows]
    assert "NOUN (40)" in texts(figure)


def test_a_factor_leaves_out_a_bucket_that_is_one_long_sentence(tmp_path):
    sentences = (Sentence(["a"] * size, upos=["NOUN"] * size) for size in [8] * 5 + [45])
    (path := tmp_path / "own.conllu").write_text(stagewise.to_conllu(Document(sentences)))
    stagewise.import_predictions(path, path, name="right", start="pos")
    with pytest.warns(StagewiseWarning, match="not drawn: 1 of 2, with 52.9%"):
        rows = stagewise.plot("factor", [path], resamples=10).rows
    assert [(row["bucket"], row["sentences"]) for row in rows] == [("1-10", 5)]


def test_a_frontier_has_the_chains_that_recommend_tried(tmp_path):
    data = staged_systems.write_treebank(tmp_path / "bank")
    advice = stagewise.recommend(data, systems=[staged_systems.Sharp, staged_systems.Blunt])
    figure = stagewise.plot("frontier", [data])
    rows = figure.rows
    drawn = {r["system"]: (r["f1"], r["words_per_second"], r["frontier"]) for r in rows}
    assert drawn == {
        c["name"]: (c["score"], c["words_per_second"], c["frontier"]) for c in advice.chains
    }
    assert [row["system"] for row in rows if row["recommended"]] == [advice.name]
    assert all(row["ci_low"] <= row["f1"] <= row["ci_high"] for row in rows)
    assert sum(row["ci_low"] < row["ci_high"] for row in rows) == 3
    # The key has a second line if the other hybrid happens to be the fastest.
    lines = "\n".join(texts(figure)).splitlines()
    assert {"A: Blunt (tags), Sharp (trees)", "Sharp", "Blunt"} <= set(lines)
    assert "(dev)" in figure.get_suptitle()
    assert {row["system"] for row in stagewise.plot("frontier", [data], split="test").rows} == {
        advice.name,
        "Blunt",
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_figure_fits_its_column(study, kind):
    from matplotlib.text import Text

    data = ["north"] if kind == "frontier" else ["north", "south"]
    figure = stagewise.plot(kind, data, db=study, resamples=100)
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    assert box.x0 >= 0 and box.x1 <= figure.get_figwidth() == 3.03
    assert box.y0 >= 0 and box.y1 <= figure.get_figheight()
    assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 6


def test_names_stay_text_in_every_format(cli, study, tmp_path, missing):
    import matplotlib as mpl

    before = dict(mpl.rcParams)
    for suffix, start in ((".pdf", b"%PDF"), (".svg", b"<?xml"), (".PNG", b"\x89PNG")):
        path = tmp_path / f"figure{suffix}"
        done = cli("plot", "factor", "south", "-o", path, "--db", study, "--format", "json")
        assert path.read_bytes().startswith(start)
        assert [row["system"] for row in json.loads(done.stdout)] == ["Memoriser", ODD]
    stagewise.plot("curve", "north", output=tmp_path / "latin.pdf", db=study, resamples=100)
    assert b"/Type3" not in (tmp_path / "latin.pdf").read_bytes()
    assert dict(mpl.rcParams) == before
    if "no installed font" in done.stderr:
        missing("no font has Chinese")
    assert done.stderr == f"Wrote {path}\n"


def test_bad_input_is_named(study, tmp_path):
    for kind, data, choices, message in [
        ("curves", ["north"], {}, "Did you mean 'curve'"),
        ("curve", ["north"], {"output": tmp_path / "a.jpg"}, "must end in .pdf, .svg or .png"),
        ("curve", ["north"], {"width": 300}, "in inches"),
        ("curve", ["south"], {}, "--train-size"),
        ("transfer", ["south"], {}, "--train-on"),
        ("frontier", ["north", "south"], {}, "one treebank"),
        ("frontier", ["north"], {"systems": [ODD]}, "no run has a speed"),
        ("factor", ["north"], {"by": "role"}, "UPOS has no factor 'role'"),
    ]:
        with pytest.raises(InputError, match=message):
            stagewise.plot(kind, data, db=study, **choices)


def test_a_frontier_ranks_chains_and_stored_runs_on_the_same_sentences(tmp_path):
    """The chains leave out the verbs, which Parrot has learnt and Constant gets wrong."""
    (data := tmp_path / "bank").mkdir()
    verbs = [Sentence([f"v{n}"], upos=["VERB"]) for n in range(4)]
    nouns = [Sentence([f"n{n}"], upos=["NOUN" if n else "X"]) for n in range(96)]
    for split, own in (("train", verbs), ("dev", verbs + nouns)):
        (data / f"{split}.conllu").write_text(stagewise.to_conllu(Document(own)))
    stagewise.recommend(data, systems=[staged_systems.SlowParrot])
    stagewise.run(data, staged_systems.Constant, "pos", split="dev")
    rows = stagewise.plot("frontier", [data], resamples=10).rows
    assert {row["system"]: (row["f1"], row["frontier"]) for row in rows} == {
        "SlowParrot": (99, False),
        "Constant": (95, True),
    }


def test_a_frontier_has_no_chains_of_a_replaced_version(tmp_path):
    data = staged_systems.write_treebank(tmp_path / "bank")
    (adapter := tmp_path / "mine.py").write_text(MINE.format("Perfect"))
    stagewise.recommend(data, systems=[f"{adapter}:Mine"], metric="UPOS")
    adapter.write_text(MINE.format("Sharp"))
    stagewise.run(data, f"{adapter}:Mine", "pos")
    with pytest.warns(StagewiseWarning, match="recommendation is left out.*another version"):
        (row,) = stagewise.plot("frontier", [data], resamples=10).rows
    assert row["f1"] < 100 and not row["recommended"]


def test_every_kind_marks_differing_numbers_of_seeds(tmp_path):
    north, south = (write_treebank(tmp_path, name) for name in ("north", "south"))
    for data, choices in [
        *((north, {"seed": seed}) for seed in (1, 2)),
        (north, {"train_size": 5}),
        (north, {"train_on": south}),
        (south, {}),
    ]:
        stagewise.run(data, "testkit.toy_systems:Memoriser", "pos", **choices)
    for kind, banks, mark in [
        ("curve", [north], "Memoriser (1, 2 seeds)"),
        ("frontier", [north], "Memoriser (2 seeds)"),
        ("ranking", [north, south], "Memoriser (2, 1 seeds)"),
        ("transfer", [north, south], "75.0 (2)"),
    ]:
        figure = stagewise.plot(kind, banks, resamples=10)
        assert mark in " ".join(" ".join(texts(figure)).split())
