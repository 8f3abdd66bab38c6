"""Stored data keeps opening: a release's home gives the same answers, with nothing retrained."""

import json
import tarfile
from pathlib import Path

import pytest

import stagewise
from support import released_work as work

RELEASES = sorted((Path(__file__).parents[1] / "fixtures" / "releases").glob("*/work.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.parent.name)
def answers(request, home, monkeypatch):
    """Unpacks the release's work around this test's home, and returns what it answered."""
    with tarfile.open(request.param) as archive:
        archive.extractall(home.parent, filter="data")
    monkeypatch.chdir(home.parent)
    models = sorted(home.glob("models/*/*/*"))
    yield json.loads(request.param.with_name("answers.json").read_text())
    assert sorted(home.glob("models/*/*/*")) == models != []


def test_the_leaderboard_and_the_comparison_are_the_same(answers):
    assert work.leaderboard() == answers["leaderboard"]
    assert work.comparison() == answers["comparison"]


def test_the_same_commands_find_their_runs(answers):
    stored = len(stagewise.runs())
    assert work.runs() == answers["runs"]
    assert len(stagewise.runs()) == stored


def test_a_stored_model_predicts_the_same_again(answers):
    again = stagewise.run(work.SAMPLE, work.UDPIPE, "dependency", threads=1, again=True)
    query = "metric == 'LAS' and factor == 'all' and base == 'token' and labels == 'main'"
    (correct,) = again.query(query)["gold_correct"]
    assert [correct] == [row[-2] for row in answers["runs"][0] if row[5] == "LAS"]


def test_new_runs_still_count_as_seeds_of_the_old(answers):
    stagewise.run(work.SAMPLE, work.UDPIPE, "dependency", threads=1, again=True)
    assert work.comparison() == answers["comparison"]


@pytest.mark.parametrize("pipeline", ["pipeline.toml", "exported"])
def test_the_pipeline_annotates_the_same(answers, pipeline):
    assert work.annotation(pipeline) == answers["annotation"]


def test_the_report_shows_the_stored_recommendation(answers):
    page = stagewise.write_report("sample-ud").read_text()
    assert "<html" in page
    chosen = stagewise.recommend("sample-ud", no_run=True).pipeline
    assert chosen.keys() == answers["recommended"].keys()
