"""A baseline is kept unless it is beaten."""

import tomllib

import pytest

import stagewise
from stagewise import InputError, to_conllu
from stagewise.analysis.runs.stored_data import find_stored_data
from stagewise.report.recommendations import stored_recommendations
from stagewise.storage.database import Database
from testkit.staged_systems import (
    Blunt,
    BluntNames,
    BluntTagger,
    FastOnDev,
    Names,
    NearlyPerfect,
    Parrot,
    Perfect,
    Sharp,
    Slow,
    write_treebank,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]
TOYS = "testkit.staged_systems"


@pytest.fixture
def data(tmp_path):
    return write_treebank(tmp_path / "bank")


def with_entities(data):
    for path in data.iterdir():
        named = stagewise.read_document(path).map(lambda s: s.replace(entities=[(0, 1, "PER")]))
        path.write_text(to_conllu(named))
    return data


def test_a_significantly_better_pipeline_replaces_it(data, tmp_path, cli):
    path = tmp_path / "p.toml"
    line = ["--baseline", f"{TOYS}:Blunt", "--systems", f"{TOYS}:Slow", "-o", path]
    shown = cli("recommend", data, *line).stdout
    assert shown.startswith("Replace Blunt with ") and "significantly better" in shown
    assert "Each stage alone" not in shown
    assert "Each stage alone" in cli("recommend", data, *line, "--show", "all").stdout
    written = tomllib.loads(path.read_text())
    assert written["stages"]["dependency"]["system"].endswith("Slow")
    chosen = written["chosen"]
    assert (chosen["objective"], chosen["baseline"], chosen["data"]) == ("LAS F1", "Blunt", "bank")
    assert sorted(chosen["candidates"]) == ["Blunt", "Slow"]
    assert stagewise.recommend(data, baseline=path, systems=[Blunt]).kept_baseline


@pytest.mark.parametrize("folds", [None, 2])
def test_a_gain_that_may_be_chance_does_not(data, folds):
    result = stagewise.recommend(data, baseline=NearlyPerfect, systems=[Slow], folds=folds)
    assert result.verdict.startswith("Keep NearlyPerfect:") and result.kept_baseline
    assert set(result.pipeline.values()) == {"NearlyPerfect"}
    winner, rival, gain = result.confirmation
    assert (winner["role"], rival["role"], rival["score"]) == ("winner", "rival", 100)
    assert gain["score"] == pytest.approx(winner["score"] - 100) and gain["score"] < 0
    assert [row["baseline"] for row in result.chains if row["winner"]] == [True]


def test_a_faster_pipeline_must_be_as_good_in_every_layer(data):
    assert "as good and" in stagewise.recommend(data, baseline=Slow, systems=[Perfect]).verdict
    result = stagewise.recommend(data, baseline=Slow, systems=[BluntTagger])
    assert result.kept_baseline and "Its UPOS score is 33.33 points worse" in result.verdict


def test_a_gain_in_speed_must_hold_on_test(data):
    for _ in ("runs", "finds the runs stored"):
        result = stagewise.recommend(data, baseline=Slow, systems=[FastOnDev], start="dependency")
        assert result.kept_baseline and "at 0." in result.verdict


def test_the_output_does_not_replace_a_pipeline_file_that_competes(data, tmp_path):
    path = tmp_path / "p.toml"
    stagewise.recommend(data, systems=[Perfect], output=path)
    before = path.read_text()
    for named in ({"baseline": path, "systems": [Blunt]}, {"systems": f"{TOYS}:Blunt,{path}"}):
        with pytest.raises(InputError, match="is an input of this command"):
            stagewise.recommend(data, **named, metric="UPOS", output=path)
    with pytest.raises(InputError, match="is an input of this command"):
        stagewise.train(data, path, "pos", output=path)
    assert path.read_text() == before


def test_a_loss_that_is_not_significant_is_as_good_only_within_the_tolerance(data):
    aim = {"baseline": Slow, "systems": [NearlyPerfect], "start": "dependency"}
    assert stagewise.recommend(data, **aim).kept_baseline
    assert not stagewise.recommend(data, **aim, tolerance=2).kept_baseline


def test_a_win_on_dev_must_hold_on_test(tmp_path):
    data = write_treebank(tmp_path / "bank", test_labels=("nsubj", "root", "iobj"))
    assert stagewise.recommend(data, baseline=Blunt, systems=[Slow]).kept_baseline
    (data / "test.conllu").unlink()
    result = stagewise.recommend(data, baseline=Blunt, systems=[Slow])
    assert not result.kept_baseline and not result.confirmed and "unconfirmed" in result.verdict


def test_the_view_and_the_report_show_what_was_recommended(data, database_url):
    best = stagewise.recommend(data, baseline=Blunt, systems=[Slow], db=database_url)
    stagewise.recommend(data, systems=[Blunt], db=database_url)
    first, second = stagewise.sql(
        "SELECT * FROM recommendations ORDER BY recommendation_id", db=database_url
    ).to_dict("records")
    assert (first["objective"], first["baseline"], first["score"]) == ("LAS F1", "Blunt", 100)
    assert first["confirmed"] and not first["kept_baseline"] and first["verdict"] == best.verdict
    assert (second["system"], second["score"]) == ("Blunt", pytest.approx(250 / 3))
    database = Database.open(database_url)
    stored = find_stored_data(database, data, "test")
    (shown,), _ = stored_recommendations(database, stored)
    assert shown["name"] == best.name and "A later recommendation, Blunt" in shown["notes"][-1]


def test_a_baseline_below_the_floor_is_replaced(data):
    result = stagewise.recommend(data, baseline=Slow, systems=[Blunt], min_speed=1000)
    assert result.name == "Blunt" and "1,000 words/s" in result.verdict


def test_a_baseline_that_cannot_be_compared_stops_the_command(data):
    with pytest.raises(InputError, match="the baseline BluntTagger has no dependency stage"):
        stagewise.recommend(data, baseline=BluntTagger, systems=[Sharp], metric="LAS")
    (data / "train.conllu").write_text((data / "dev.conllu").read_text())
    with pytest.raises(InputError, match="the baseline Parrot cannot be compared at pos"):
        stagewise.recommend(data, baseline=Parrot, systems=[Sharp])


def test_one_pipeline_has_both_trees_and_entities(data, tmp_path):
    path = tmp_path / "p.toml"
    result = stagewise.recommend(
        with_entities(data), systems=[Slow, BluntNames, Names], output=path
    )
    assert (result.pipeline["dependency"], result.pipeline["ner"]) == ("Slow", "Names")
    assert "Its Entities F1 on test is 100.00" in result.verdict
    assert [row["gold_through"] for row in result.costs] == [None, "pos"]
    # The speed is that of both branches, and the parser sleeps for a tenth of a second.
    assert result.chains[0]["words_per_second"] < 600
    assert list(tomllib.loads(path.read_text())["stages"]) == ["pos", "dependency", "ner"]
    assert "ner" in stagewise.recommend(data, no_run=True).pipeline
    assert "ner" not in stagewise.recommend(data, systems=[Slow, Names], metric="LAS").pipeline


def test_a_rival_takes_over_the_entities_that_it_lacks(data):
    result = stagewise.recommend(with_entities(data), baseline=BluntNames, systems=[Slow])
    assert (result.pipeline["dependency"], result.pipeline["ner"]) == ("Slow", "BluntNames")


def test_a_kept_baseline_keeps_a_stage_that_has_no_gold(data, tmp_path):
    path = tmp_path / "p.toml"
    result = stagewise.recommend(data, baseline=BluntNames, systems=[BluntNames], output=path)
    assert "ner" in tomllib.loads(path.read_text())["stages"]
    assert any(note.startswith("Not compared: the baseline's ner") for note in result.notes)
