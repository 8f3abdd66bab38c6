"""What a grid plans and looks up, which needs no workers."""

import gc
import pickle
import shutil
from contextlib import closing

import pandas as pd
import pytest

import stagewise
from stagewise import InputError
from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.cli.commands.evaluating.grid import _table
from stagewise.cli.printing.output import Format
from stagewise.core.score_rows import Cell
from stagewise.experiments.session import Session
from stagewise.grids.execution import survey
from stagewise.grids.grid_file import read_grid
from stagewise.grids.tasks import TaskGraph
from stagewise.models.training_sets import TrainingSet
from testkit.staged_systems import write_treebank

MEMORISER = "testkit.toy_systems:Memoriser"

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]


@pytest.fixture
def write(tmp_path):
    """Grids over two treebanks that differ only in their training data."""
    for name, size in (("small", 5), ("large", 20)):
        folder = write_treebank(tmp_path / name)
        train = stagewise.read_document(folder / "dev.conllu")[:size]
        (folder / "train.conllu").write_text(stagewise.to_conllu(train))
        for path in list(folder.iterdir()):
            path.rename(path.with_name(f"toy-{path.name}"))

    def write(text):
        path = tmp_path / "grid.toml"
        path.write_text(text)
        return path

    return write


def test_results_are_those_of_each_jobs_own_model(write, tmp_path, cli, home):
    path = write(f'data = ["small", "large"]\nsystems = "{MEMORISER}"\nstage = "pos"')
    small = stagewise.run(tmp_path / "small", MEMORISER, "pos")["f1"][0]
    large = stagewise.run(tmp_path / "large", MEMORISER, "pos")["f1"][0]
    assert small < large
    assert list(stagewise.grid_results(path)["value"]) == pytest.approx([small, large])
    done = cli("grid", path, "--results")
    assert "both stored as toy" in done.stderr and "±" not in done.stdout
    assert "Not ranked" not in done.stdout
    assert f"{large:.2f}" in done.stdout and f"{small:.2f}" in done.stdout

    shutil.rmtree(home / "models")
    assert "matched by name alone" in cli("grid", path, "--results").stderr


def test_the_score_of_an_adapter_that_has_changed_is_not_shown(write, tmp_path):
    adapter = tmp_path / "mine.py"
    path = write('data = "small"\nsystems = "mine.py:Mine"\nstage = "pos"')
    adapter.write_text("from testkit.staged_systems import *\nclass Mine(Perfect): pass")
    stagewise.run(tmp_path / "small", f"{adapter}:Mine", "pos")
    assert list(stagewise.grid_results(path)["value"]) == [100]
    adapter.write_text("from testkit.staged_systems import *\nclass Mine(Blunt): pass")
    assert stagewise.grid_results(path)["value"].isna().all()


def test_a_pipelines_first_stage_is_not_counted_as_a_second_seed(write):
    path = write('data = "small"\nsystems = "testkit.staged_systems:Sharp"')
    results = stagewise.grid_results(path)
    assert list(results["stage"]) == ["pos", "dependency", "dependency"]


def test_two_spellings_of_a_job_are_one_step(write):
    systems = f'["{MEMORISER}", "{MEMORISER}[min_count=1]"]'
    steps = stagewise.grid(
        write(f'data = "small"\nstage = "pos"\nsystems = {systems}'), dry_run=True
    )
    assert list(steps["step"]) == ["train", "run"]


def test_set_reaches_every_system_that_has_the_setting(write):
    path = write(f"""
        data = "small"
        systems = "testkit.staged_systems:Sharp"
        stage = "dependency"
        with.pos = "{MEMORISER}[min_count=9,preset=quick]"
    """)
    steps = stagewise.grid(path, options={"min_count": 3}, dry_run=True)
    tagger = "Memoriser[min_count=3,preset=quick]"
    assert list(steps["system"]) == [tagger, f"Sharp[pos={tagger}]"]
    with pytest.raises(InputError, match="Did you mean 'min_count'"):
        stagewise.grid(path, options={"mincount": 3}, dry_run=True)


def test_paths_in_brackets_are_relative_to_the_file(write, tmp_path):
    for name in ("words.vec", "mine.py"):
        (tmp_path / name).touch()
    path = write("""
        data = "small"
        systems = "srl[vectors=words.vec,learning_rate=0.5]"
        with.dependency = "autodel:mine.py:Parser[vectors=words.vec]"
    """)
    request = read_grid(path)[0].request
    assert request.system == f"srl[vectors={tmp_path}/words.vec,learning_rate=0.5]"
    parser = f"autodel:{tmp_path}/mine.py:Parser[vectors={tmp_path}/words.vec]"
    assert request.sources == {"dependency": parser}


def test_namesakes_are_not_averaged_as_seeds(write, tmp_path, cli):
    path = write('data = "small"\nsystems = ["old.py:Mine", "new.py:Mine"]\nstage = "pos"')
    for name, parent in (("old", "Blunt"), ("new", "Perfect")):
        adapter = tmp_path / f"{name}.py"
        adapter.write_text(f"from testkit.staged_systems import *\nclass Mine({parent}): pass")
        stagewise.run(tmp_path / "small", f"{adapter}:Mine", "pos")
    done = cli("grid", path, "--results", "--format", "markdown")
    ranked, apart = done.stdout.split("Not ranked")
    assert "±" not in done.stdout and "old.py" not in ranked and "another version" in apart
    assert any("new.py" in line and "100.00" in line for line in ranked.splitlines())


def test_without_models_seeds_on_other_training_data_are_not_mixed(write, tmp_path, home):
    path = write(f'data = "small"\nsystems = "{MEMORISER}"\nstage = "pos"\nseeds = [1, 2]')
    stagewise.run(tmp_path / "large", MEMORISER, "pos", seed=1)
    stagewise.run(tmp_path / "small", MEMORISER, "pos", seed=2)
    shutil.rmtree(home / "models")
    assert list(stagewise.grid_results(path)["run_id"].fillna(0)) == [0, 2]


def test_a_table_carries_its_warnings_and_says_that_training_data_differs(write, tmp_path, cli):
    (model,) = stagewise.train(tmp_path / "large", MEMORISER, "pos")["model"]
    shutil.copy(tmp_path / "small/toy-dev.conllu", tmp_path / "small/toy-test.conllu")
    systems = [MEMORISER, f"{MEMORISER}[model={model}]"]
    for system in systems:
        stagewise.run(tmp_path / "small", system, "pos")
    path = write(f'data = "small"\nsystems = {systems}\nstage = "pos"')
    done = cli("grid", path, "--results", "--format", "latex")
    assert "trained on different data" in done.stdout and "seen in training" in done.stdout
    assert "too high" not in done.stdout and "too high" in done.stderr
    assert all(line.startswith("warning: Memoriser") for line in done.stderr.splitlines())
    assert stagewise.grid_results(path)["unranked"].str.contains("seen in training").all()


def test_cells_with_different_numbers_of_seeds_say_so():
    rows = [
        {"dataset": "toy", "split": "test", "system": system, "value": value, "unranked": None}
        | {"gold_inputs": "", "mode": "pipeline", "oracle": False, "relevance": "f1"}
        | {"beaten_by": None, **Cell("UPOS")._asdict()}
        for system, value in (("a", 80), ("a", 82), ("b", 90))
    ]
    table = _table("grid", pd.DataFrame(rows), "dataset", DisplayNames(), Format.TABLE)
    assert table.columns[-2] == "seeds"
    assert [row[-2:] for row in table.rows] == [[2, "81.00 ± 1.41"], [1, "90.00"]]

    rows.append(rows[0] | Cell("XPOS")._asdict())
    table = _table("grid", pd.DataFrame(rows), "dataset", DisplayNames(), Format.TABLE)
    assert table.rows[0][-2:] == ["81.00 ± 1.41 (2 seeds)", "80.00 (1 seed)"]


@pytest.mark.parametrize("folds", [1, 101])
def test_the_number_of_folds_is_bounded(sample, folds):
    with pytest.raises(InputError, match="at least 2 folds, and at most 100"):
        stagewise.run(sample, "udpipe", "dependency", start="pos", jackknife=folds)


def test_a_survey_keeps_no_copy_of_the_training_data_for_each_model(write):
    path = write(f'data = "small"\nsystems = "{MEMORISER}"\nstage = "pos"\nseeds = [1, 2, 3]')
    with Session() as session, closing(TaskGraph(session)) as graph:
        gc.collect()
        before = sum(type(thing) is TrainingSet for thing in gc.get_objects())
        rows = survey(graph, read_grid(path))
        gc.collect()
        assert [row.status for row in rows.values()] == ["to do"] * 6
        assert sum(type(thing) is TrainingSet for thing in gc.get_objects()) == before + 1


def test_a_worker_stores_a_run_under_the_code_that_it_ran(write, tmp_path):
    adapter = tmp_path / "mine.py"
    path = write('data = "small"\nsystems = "mine.py:Mine"\nstage = "pos"')
    planned = "from testkit.staged_systems import *\nclass Mine(Perfect): pass"
    adapter.write_text(planned)
    with Session() as session, closing(TaskGraph(session)) as graph:
        survey(graph, read_grid(path))
        (task,) = graph.tasks.values()
        packed = pickle.dumps(task.step)
    adapter.write_text(planned.replace("Perfect", "Blunt"))
    with Session(task.data) as session:
        pickle.loads(packed).do(session)
    assert stagewise.grid_results(path)["value"][0] < 100
    adapter.write_text(planned)
    assert stagewise.grid_results(path)["value"].isna().all()


def test_results_of_an_earlier_scoring_version_are_scored_again(write, tmp_path, monkeypatch):
    path = write(f'data = "small"\nsystems = "{MEMORISER}"\nstage = "pos"')
    with monkeypatch.context() as earlier:
        for module in ("steps.recording", "outdated_scores"):
            earlier.setattr(f"stagewise.experiments.{module}.SCORING_VERSION", "1")
        score = stagewise.run(tmp_path / "small", MEMORISER, "pos")["f1"][0]
    assert list(stagewise.grid_results(path)["value"]) == pytest.approx([score])
    assert list(stagewise.sql("SELECT scoring_version FROM runs")["scoring_version"]) != ["1"]
