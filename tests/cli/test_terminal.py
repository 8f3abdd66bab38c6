"""What a reader sees first, what fits the terminal, and what can be typed back."""

from dataclasses import replace

import pytest

from stagewise import Document, NLPSystem, Stage, read_document, to_conllu
from stagewise.analysis.runs.short_names import candidate_names, terminal_names
from stagewise.cli import JOBS
from stagewise.cli.printing.tables import terminal_table
from stagewise.core.system_names import SystemName, whole_name
from stagewise.storage.database import Database
from stagewise.storage.history.typed_names import stored_name
from testkit.reported_runs import SAMPLE, import_output, store_again
from testkit.stored_runs import new_run

GOOD, POOR = (SystemName(base, {"preset": "quick"}) for base in ("good", "poor"))
HYBRID = SystemName("hybrid", {"tokenization": POOR, "pos": GOOD, "dependency": GOOD})


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Three parsers on the dev split of `toy`. The hybrid is run 3, and gives what `good` does."""
    folder, gold = tmp_path_factory.mktemp("terminal"), read_document(SAMPLE)
    gold = gold.map(lambda s: s.replace(senses=None, arguments=None))
    (file := folder / "toy-dev.conllu").write_text(to_conllu(gold), encoding="utf-8")
    for name, spoilt in ((GOOD, 5), (POOR, 30), (HYBRID, 5)):
        output = Document(
            s.replace(deprels=[d.replace("nsubj", "obj") for d in s.deprels]) if i < spoilt else s
            for i, s in enumerate(gold)
        )
        import_output(folder, file, output, name, start="dependency", dataset="toy")
    return folder / "runs.db"


def copy_of(db, tmp_path):
    copy, source = Database.open(tmp_path / "copy.db"), Database.open(db)
    for run in source.runs():
        store_again(source, run, into=copy)
    return copy


@pytest.mark.parametrize("command", ["compare", "rank"])
def test_the_verdict_comes_first_and_shared_settings_once(cli, db, command):
    systems = ["good", "poor"] if command == "compare" else ["--systems", "good,poor"]
    done = cli(command, "toy", *systems, "--db", db)
    assert "lemma: good is significantly better than poor." in done.stdout.splitlines()[0]
    assert "[preset" not in done.stdout and ", preset=quick\n" in done.stdout
    assert "Reading the runs on dev" in done.stderr


def test_a_split_that_was_asked_for_is_never_swapped(cli, db, tmp_path):
    assert (
        "no runs are stored for toy (test)"
        in cli("rank", "toy", "--split", "test", "--db", db).stderr
    )
    gate = cli("compare", "toy", "good", "--baseline", "poor", "--fail-if-worse", "--db", db)
    assert gate.returncode == 2 and "toy (test)" in gate.stderr
    both = copy_of(db, tmp_path)
    store_again(both, both.runs()[0], split="test")
    assert "toy (test)" in cli("compare", "toy", "--db", both.label).stdout


def test_runs_says_once_what_every_row_has(cli, db):
    title, _, heading, _, *rows = cli("runs", "--db", db).stdout.splitlines()
    assert title.startswith("Runs: on toy, dev split, stored") and title.endswith("preset=quick")
    assert heading.split() == ["run", "system", "stage", "input", "metric", "F1"]
    assert [row.split()[1] for row in rows[:3]] == ["good", "poor", "hybrid#3"]
    assert f"hybrid#3 is {HYBRID}" in rows


def test_a_pipeline_files_long_name_is_numbered_too():
    name = "student[model_labelled_words=5704,teacher=udpipe[preset=quick]]"
    run = Database.open().store(new_run(system=name))
    assert terminal_names({name: run}, [name]).shown == {name: "student#1"}
    assert stored_name("student#1", [run], [name]) == name


def test_long_candidates_lose_their_brackets_and_namesakes_are_numbered():
    name = "student[model_labelled_words=5704,teacher=udpipe[preset=quick]]"
    short, notes = candidate_names([name, f"{name}-optimized", "udpipe[preset=quick]"])
    assert list(short.values()) == ["student", "student-optimized", "udpipe[preset=quick]"]
    assert notes == [f"student is {name}."]
    other = name.replace("5704", "9000")
    short, notes = candidate_names([name, f"{other}-optimized", "student"])
    assert list(short.values()) == ["student[1]", "student[2]-optimized", "student"]
    assert notes == [f"student[1] is {name}.", f"student[2] is {other}."]
    assert candidate_names(reversed(short))[0] == short
    short, _ = candidate_names([f"{name}-optimized", "student-optimized"])
    assert len(set(short.values())) == 2


@pytest.mark.parametrize(("typed", "run"), [("good", 1), ("hybrid#3", 3)])
def test_a_printed_name_can_be_typed_back(cli, db, tmp_path, typed, run):
    assert f"The output of run {run}:" in cli("predictions", "toy", typed, "--db", db).stderr
    assert f"(run {run}" in cli("find", "toy", "--wrong", typed, "--db", db).stdout
    assert cli("runs", "--system", typed, "--db", db).stdout.splitlines()[4].split()[0] == str(run)
    assert cli("compare", "toy", typed, "poor", "--db", db).returncode == 0
    assert cli("rank", "toy", "--systems", f"{typed},poor", "--db", db).returncode == 0
    copy = copy_of(db, tmp_path)
    cli("rename", "--system", typed, "mine", "--db", copy.label)
    assert [one.run_id for one in copy.runs(system="mine")] == [run]


@pytest.mark.parametrize(("typed", "left"), [("good", [2, 3]), ("hybrid#3", [1, 2])])
def test_delete_takes_a_printed_name_without_asking(cli, db, tmp_path, typed, left):
    copy = copy_of(db, tmp_path)
    assert cli("delete", "--system", typed, "--yes", "--db", copy.label).returncode == 0
    assert [one.run_id for one in copy.runs()] == left


def test_delete_does_not_guess_between_two_systems_without_asking(cli, db, tmp_path):
    copy = copy_of(db, tmp_path)
    store_again(copy, copy.runs()[0], system=GOOD.adding("size", "2"))
    done = cli("delete", "--system", "good", "--yes", "--db", copy.label)
    assert done.returncode == 2 and "good[preset=quick,size=2] or good[preset=quick]" in done.stderr
    assert len(copy.runs()) == 4


def test_names_stay_whole_where_a_short_one_means_another_system(cli, db, tmp_path):
    copy = copy_of(db, tmp_path)
    store_again(copy, copy.runs()[1], system="good")
    printed = cli("compare", "toy", GOOD, POOR, "--db", copy.label).stdout
    assert f"{GOOD} is significantly better than {POOR}" in printed


def test_a_short_name_means_the_system_with_the_fewest_other_settings():
    plain, tuned, other = (
        SystemName("a", choices) for choices in ({"p": "q"}, {"n": "1,2", "p": "q"}, {"p": "r"})
    )
    assert whole_name("a", [tuned, plain]) == plain
    assert whole_name("a[n=1,2]", [tuned, plain]) == tuned
    assert [whole_name(typed, [plain, other]) for typed in ("a", "a[p", "b")] == ["a", "a[p", "b"]


def test_a_hybrid_is_not_tested_against_its_own_part(cli, db, tmp_path):
    import stagewise
    from stagewise.analysis.runs.stored_data import find_stored_data
    from stagewise.report.content import report_content
    from stagewise.scoring.metrics.scorers import BUILT_IN

    source, hashed = Database.open(db), Database.open(tmp_path / "hashed.db")
    for run, code in zip(source.runs(), ("good", "poor", "good"), strict=True):
        stages = [replace(info, system_hash=code) for info in run.info.stages]
        store_again(source, replace(run, info=replace(run.info, stages=stages)), into=hashed)
    assert list(stagewise.compare("toy", db=hashed.label)["system_b"]) == [POOR]
    assert len(stagewise.compare("toy", GOOD, HYBRID, db=hashed.label)) == 1
    content = report_content(hashed, find_stored_data(hashed, "toy", "dev"), BUILT_IN)
    assert [pair["systems"] for pair in content["boards"][0]["pairs"]] == [[GOOD, POOR]]


@pytest.mark.parametrize("arguments", [["runs"], ["compare", "toy"], ["sql", "SELECT * FROM runs"]])
def test_output_fits_the_terminal(cli, db, monkeypatch, arguments):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli(*arguments, "--db", db).stdout.splitlines()
    # What is longer is one word, such as a signature, which is left whole to be copied.
    assert lines and [line for line in lines if len(line) > 80 and " " in line] == []


def test_a_table_wraps_its_text_and_keeps_its_numbers_whole():
    from rich.cells import cell_len

    rows = [[HYBRID, 1234.5, "猫" * 30, "[10.00, 100.00]"]]
    table = terminal_table(["system", "F1", "text", "interval"], rows, None, (), 60)
    assert max(map(cell_len, table.splitlines())) <= 60
    assert table.count("猫") == 30 and "1234.50" in table and "[10.00, 100.00]" in table
    blocks = [block.splitlines()[2:] for block in table.split("\n\n")]
    assert ["".join(line.partition(" ")[0] for line in block) for block in blocks] == [HYBRID] * 2


def test_a_mistyped_column_gets_the_nearest_names(cli, db):
    for arguments, meant in (
        (["sql", "SELECT sistem FROM results"], "system"),
        (["find", "toy", "--where", "gold_deprl = 'obj'"], "gold_deprel"),
    ):
        nearest = cli(*arguments, "--db", db).stderr.partition(" are: ")[2].splitlines()[0]
        assert nearest.split(", ")[0] == meant and nearest.count(",") == 4


def test_help_groups_the_commands_by_job(cli):
    paragraphs = cli("--help").stdout.split("\n\n")
    for job, names in JOBS.values():
        (lines,) = (text.splitlines()[1:] for text in paragraphs if text.startswith(f"{job}:"))
        assert [line.split()[0] for line in lines if line[2] != " "] == names.split()


class Nouns(NLPSystem):
    stages = {Stage.POS}

    def predict(self, stage, document):
        return document.map(lambda s: s.replace(upos=["NOUN"] * len(s)))


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        ([], "Nouns"),
        (["hybrid[pos=Nouns[x=1],lemma=udpipe[preset=quick]]"], "Nouns"),
        (["Nouns[preset=quick]"], "Nouns[preset=quick]"),
        (["udpipe[pos=Nouns[preset=quick],preset=quick]"], "Nouns[preset=quick]"),
    ],
)
def test_an_untrained_system_has_no_preset_unless_its_stored_runs_do(tmp_path, stored, name):
    from stagewise.experiments.session import Session
    from stagewise.registry.spec import SystemSpec
    from testkit.stored_runs import new_run

    database = Database.open(tmp_path / "names.db")
    for system in stored:
        database.store(new_run(system=system))
    with Session(db=database) as session:
        assert session.systems.resolve(SystemSpec(Nouns, "quick")).label() == name
        assert session.systems.resolve("udpipe[preset=quick]").label() == "udpipe[preset=quick]"
