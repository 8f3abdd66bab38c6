"""What goes into a report, and what is refused."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from stagewise import InputError, Stage, read_document
from stagewise.analysis.runs.comparable_runs import comparable_runs
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.speeds import chain_speed
from stagewise.analysis.runs.stored_data import StoredData, find_stored_data
from stagewise.core.system_names import SystemName
from stagewise.report.content import report_content
from stagewise.report.recommendations import _rounded, stored_recommendations
from stagewise.report.shown_names import shown_names
from stagewise.scoring.metrics.scorers import BUILT_IN
from stagewise.storage.database import Database
from stagewise.storage.history.run_records import StoredRun
from testkit import reported_runs
from testkit.reported_runs import SAMPLE, recommendation, store_again
from testkit.stored_runs import new_run


@pytest.fixture
def copy(database, tmp_path):
    """A database that a test may write to."""
    return Database.open(shutil.copy(database.label, tmp_path / "copy.db"))


def test_the_file_needs_only_the_database_and_forbids_the_network(cli, database, tmp_path):
    path = tmp_path / "new" / "report.html"
    done = cli("report", "hebrew", "-o", path, "--db", database.label)
    assert (done.returncode, done.stdout) == (0, "")
    page = path.read_text(encoding="utf-8")
    assert "default-src 'none'" in page and "injected" not in page
    assert re.findall(r"<\w+ [^>]*(?:src|href)=\"(?!#|data:)", page) == []
    assert page.count("Permission to use, copy, modify") == 2


def test_a_recommendations_scores_are_rounded_as_in_the_terminal():
    gain = {"role": "gain", "score": 0.125, "ci_low": 0.001}
    made = recommendation("sample", stages=[{"score": 90.625, "unseen_score": None}])
    shown = _rounded(made | {"confirmation": [gain]})
    assert shown["stages"] == [{"score": 90.62, "unseen_score": None}]
    assert shown["confirmation"] == [gain | {"score": 0.12}]


def test_the_data_sets_name_stays_text(cli, copy, tmp_path):
    store_again(copy, copy.runs(dataset="hebrew")[0], dataset="<b>$title")
    cli("report", "<b>$title", "-o", tmp_path / "report.html", "--db", copy.label)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>&lt;b&gt;$title (test)</h1>" in page


def test_postgres_gives_the_same_report_as_sqlite(cli, database, postgres_url, tmp_path):
    (run,) = database.runs(dataset="hebrew")
    speeds = dict.fromkeys(Stage, reported_runs.speed(1234.5))
    contents = []
    for url in (tmp_path / "runs.db", postgres_url):
        other = Database.open(url)
        stored = store_again(database, run, speeds, into=other)
        other.store_recommendation("hebrew", "dev", recommendation("hebrew", stored.run_id))
        content = report_content(other, find_stored_data(other, "hebrew", "test"), BUILT_IN)
        assert content["boards"] and content["recommendations"]
        contents.append(json.dumps(content))  # the page relies on the order of keys too
    assert contents[0] == contents[1]
    done = cli("report", "hebrew", "-o", tmp_path / "report.html", "--db", postgres_url)
    assert done.returncode == 0 and (tmp_path / "report.html").exists()


def test_an_empty_database_is_refused(cli, sample, tmp_path):
    done = cli("report", sample, "-o", tmp_path / "report.html")
    assert done.returncode == 2 and "holds no runs" in done.stderr
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("arguments", [["sampel"], ["sample", "--split", "dev"]])
def test_data_without_runs_lists_what_is_stored(cli, database, tmp_path, arguments):
    done = cli("report", *arguments, "-o", tmp_path / "report.html", "--db", database.label)
    assert done.returncode == 2 and "has runs on: hebrew (test), sample (test)" in done.stderr


def test_a_folder_is_no_output(cli, database, tmp_path):
    done = cli("report", "sample", "-o", tmp_path, "--db", database.label)
    assert done.returncode == 2 and "is a folder" in done.stderr


def test_runs_on_other_gold_are_left_out_with_a_warning(cli, copy, tmp_path):
    copy.store(new_run(dataset="hebrew", system="elsewhere"))
    store_again(copy, copy.runs(dataset="hebrew")[0])
    done = cli("report", "hebrew", "-o", tmp_path / "report.html", "--db", copy.label)
    assert done.returncode == 0 and "under this name are left out: elsewhere" in done.stderr


def test_the_latest_recommendation_on_this_gold_is_kept_for_each_objective(copy):
    other_gold = copy.runs(dataset="hebrew")[0].run_id
    for content in (
        recommendation("sample", verdict="old", settings={"metric": "UAS"}),
        recommendation("sample", verdict="unconfirmed", settings={"metric": "UAS"}),
        recommendation("sample", other_gold, verdict="stale"),
    ):
        copy.store_recommendation("sample", "dev", content)
    found, stale = stored_recommendations(copy, find_stored_data(copy, "sample", "test"))
    assert [content["verdict"] for content in found] == ["unconfirmed", "It wins."]
    assert stale == ["A recommendation that was made on other gold data is left out."]


def test_a_pipeline_has_no_speed_after_a_stage_that_was_not_timed(copy):
    speeds = {stage: reported_runs.speed(1000) for stage in Stage if stage is not Stage.LEMMA}
    run = store_again(copy, copy.runs()[0], speeds, system="partly timed")
    gold = read_document(SAMPLE)
    sets = comparable_runs(StoredData("sample", run.info.gold_hash, [run], [], "test"), None)
    found = [chain_speed(runs.entries["partly timed"].seeds, gold) for runs in sets]
    assert [s and s["words_per_second"] for s in found] == [1000, 500, None, None, None, None]


A, B = (SystemName(base, {"preset": "quick"}) for base in "ab")
LONG = SystemName("student", {"preset": "quick", "teacher": "t" * 50})
HYBRID = SystemName("hybrid", {"pos": A, "lemma": B, "dependency": B})


def names_of(drawn, elsewhere=(), candidates=(), display=None):
    """Runs are numbered in the order given. A candidate is its label and its run's number."""
    runs = [
        StoredRun(run_id=number, created_at=None, info=new_run(system=name).info)
        for number, name in enumerate([*drawn, *elsewhere], 1)
    ]
    made = {"stages": [{"system": label, "run_id": number} for label, number in candidates]}
    return shown_names(runs[: len(drawn)], [made], runs, DisplayNames.of(display))


def test_systems_have_the_terminals_short_names():
    shown = {A: "a", LONG: "student#2", HYBRID: "hybrid#3"}
    assert names_of([A, LONG, HYBRID]) == (shown, ["preset=quick"])


def test_a_short_name_cannot_be_taken_for_another_system():
    assert names_of([A, B], ["a"]) == ({A: A, B: B}, [])
    assert names_of([A, B], ["c"], [("c", 3)]) == ({A: A, B: B, "c": "c"}, [])


def test_no_setting_is_called_shared_that_a_hybrids_part_lacks():
    mixed = SystemName("hybrid", {"pos": A, "lemma": "b"})
    assert names_of([A, B, mixed]) == ({A: A, B: B, mixed: mixed}, [])


def test_a_recommendations_candidates_are_shortened_too():
    assert names_of([A], [LONG], [(str(LONG), 2)])[0] == {A: "a", LONG: "student#2"}
    label = f"{LONG} (sample)"
    shown, _ = names_of([A], [LONG.adding("folds", "2")], [(label, 2)])
    assert shown[label] == "student[1] (sample)"


def test_display_names_take_the_place_of_short_ones():
    shown, _ = names_of([A, B, LONG], display={"a": "Ours", LONG: "Small"})
    assert shown == {A: "Ours", B: "b", LONG: "Small"}
    with pytest.raises(InputError, match="would both be shown as b"):
        names_of([A, B], display={"a": "b"})


@pytest.mark.slow
def test_a_warning_is_given_once_at_the_stage_that_it_concerns(copy):
    run = next(run for run in copy.runs(dataset="sample") if len(run.info.stages) > 3)
    about = {Stage.LEMMA: ("39 lemmas",)}
    stages = [replace(info, warnings=about.get(info.stage, ())) for info in run.info.stages]
    known = replace(run, info=replace(run.info, stages=stages))
    for system in "ab":
        store_again(copy, known, system=system, warnings=("39 lemmas", "odd text"))
    content = report_content(copy, find_stored_data(copy, "sample", "test"), BUILT_IN)
    assert content["warnings"]["lemma"] == ["a, b: 39 lemmas"]
    assert content["warnings"][stages[-1].stage] == ["a, b: odd text"]
    assert json.dumps(content).count("odd text") == 1
    assert json.dumps(content).count("39 lemmas") == 1
