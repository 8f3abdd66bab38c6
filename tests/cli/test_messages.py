"""Nothing that is printed holds a password, a terminal control or a piece of Python."""

import json
import subprocess
import sys

import pytest

import stagewise
from stagewise.cli import COMMANDS, load_command
from stagewise.cli.printing.output import Format, print_rows
from stagewise.support.passwords import mask_passwords

# Nothing connects to it.
URL = "postgresql://me:Sekr3t@127.0.0.1:1/x"
CONTROLS = "\x1b[2J\x9b\u202e\u2066"


def is_clean(done):
    return not any(bad in done.stdout + done.stderr for bad in ("Sekr3t", *"\x1b\x9b\u202e\u2066"))


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:{}@host/db",
        "/home/postgresql:/me:{}@host/db: no such file",
        "postgres+psycopg2//me:{}@host",
        "https://me:{}@host/path",
        "postgresql://host/db?password={}&user=me",
        "host=db password={} user=me",
        "PGPASSWORD={}",
    ],
)
def test_a_password_is_masked_however_it_is_written(text):
    assert mask_passwords(text.format("Sekr3t")) == text.format("***")


def test_a_password_may_hold_what_it_should_have_encoded():
    assert mask_passwords("postgresql://me:a/b,c@d:e@host/db") == "postgresql://me:***@host/db"


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://USER:PASSWORD@HOST:PORT/NAME",
        "postgresql://me@host:5432/db",
        "mine[db=postgresql://host:5432/db,mail=me@host]",
        "https://host:8080/@me",
    ],
)
def test_text_without_a_password_is_kept(text):
    assert mask_passwords(text) == text


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"download"}))
@pytest.mark.parametrize("text", [URL, URL.removesuffix("/x"), f"a{CONTROLS}"], ids=ascii)
def test_a_misplaced_argument_is_not_echoed(cli, name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = sum(param.param_type_name == "argument" for param in load_command(name).params)
    for count in range(1, places + 2):
        done = cli(name, *[text] * count)
        assert is_clean(done), done


def test_a_misplaced_system_stage_or_setting_is_not_echoed(cli, sample):
    for rest in ([URL], ["udpipe", URL], ["udpipe", "--set", URL], ["udpipe", "--threads", URL]):
        done = cli("run", sample, *rest)
        assert done.returncode == 2 and is_clean(done), done


def test_a_program_gets_no_credentials_and_what_it_wrote_is_cleaned(
    cli, sample, tmp_path, monkeypatch
):
    monkeypatch.setenv("STAGEWISE_DATABASE_URL", URL)
    monkeypatch.setenv("PGPASSWORD", "Sekr3t")
    monkeypatch.setenv("PGAPPNAME", "kept")
    (tmp_path / "fails.py").write_text(
        "import os, sys\n"
        "seen = [name for name in os.environ if name.startswith(('PG', 'STAGEWISE_D'))]\n"
        f"sys.exit(f'{{seen}} ' + {URL + CONTROLS!a})"
    )
    program = tmp_path / "fails.toml"
    program.write_text('[command]\nstages = ["pos"]\nrun = ["{python}", "fails.py"]\n')
    done = cli("run", sample, program, "pos", "--db", tmp_path / "own.db", "--threads", 1)
    assert done.returncode == 1 and is_clean(done)
    assert "'PGAPPNAME'" in done.stderr and r"me:***@127.0.0.1:1/x\x1b[2J" in done.stderr
    assert "PGPASSWORD" not in done.stderr and "STAGEWISE_DATABASE_URL" not in done.stderr


def adapter(folder, statement):
    (folder / "mine.py").write_text(
        "import os, stagewise\n"
        "class Mine(stagewise.NLPSystem):\n"
        "    stages = {stagewise.Stage.POS}\n"
        f"    def predict(self, stage, document): {statement}\n"
    )
    return f"{folder}/mine.py:Mine"


@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
def test_a_system_gets_no_credentials_and_check_cleans_its_error(
    cli, tmp_path, monkeypatch, output_format
):
    monkeypatch.setenv("PGPASSWORD", "Sekr3t")
    system = adapter(tmp_path, f"raise OSError(os.getenv('PGPASSWORD', '-') + {URL + CONTROLS!a})")
    done = cli("check", system, "--format", output_format)
    assert done.returncode == 1 and "-postgresql://me:***@" in done.stdout and is_clean(done)


def test_python_gets_clean_errors_and_warnings_too():
    with pytest.warns(stagewise.StagewiseWarning, match=r"^a\\u202eb\n\tc$"):
        stagewise.warn("a\u202eb\n\tc")
    assert str(stagewise.InputError(f"{URL}\r")) == r"postgresql://me:***@127.0.0.1:1/x\r"


@pytest.mark.parametrize("output_format", list(Format))
def test_rows_are_clean_on_a_terminal(capsys, monkeypatch, output_format):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    row = [URL, CONTROLS, {"db": [URL]}]
    print_rows(["a", CONTROLS, "c"], [row], output_format, title=CONTROLS, notes=[URL])
    assert is_clean(subprocess.CompletedProcess([], 0, *capsys.readouterr()))


def test_json_spells_controls_without_loss(capsys):
    print_rows(["a"], [[CONTROLS]], Format.JSON)
    assert json.loads(capsys.readouterr().out) == [{"a": CONTROLS}]


def test_a_hint_names_a_stage_as_it_is_typed():
    with pytest.raises(stagewise.InputError, match=r"^unknown stage 'POS'\. Did you mean 'pos'\?"):
        stagewise.Stage.named("POS")
    assert "<" not in str(stagewise.unknown_name("stage", stagewise.Stage.SRL, ["pos"]))


def test_running_out_of_memory_is_a_plain_error(cli, tmp_path, monkeypatch):
    done = cli("check", adapter(tmp_path, "bytearray(2**60)"))
    assert "failed: out of memory" in done.stdout
    monkeypatch.setattr(
        "stagewise.cli.commands.systems_and_data.systems.systems", lambda system: bytearray(2**60)
    )
    done = cli("systems")
    assert done.returncode == 1 and done.stderr.startswith("error: out of memory.")


def test_a_traceback_is_cleaned():
    script = (
        "import sys, stagewise.cli.commands.systems_and_data.systems as module, stagewise.cli\n"
        "module.systems = lambda system: {}[system]\n"
        "stagewise.cli.main(['systems', sys.argv[1]])"
    )
    done = subprocess.run([sys.executable, "-c", script, URL], capture_output=True, text=True)
    assert "KeyError: 'postgresql://me:***@" in done.stderr and is_clean(done)


def test_a_systems_warning_is_printed_once(cli, sample, tmp_path):
    (tmp_path / "wary.py").write_text(
        "from stagewise import NLPSystem, Stage, warn\n"
        "class Wary(NLPSystem):\n"
        "    stages = {Stage.POS}\n"
        "    def predict(self, stage, document):\n"
        "        warn('guessing')\n"
        "        return document.map(lambda s: s.replace(upos=['NOUN'] * len(s)))\n"
    )
    for _ in ("computed", "found stored"):
        done = cli("run", sample, f"{tmp_path}/wary.py:Wary", "pos")
        assert (done.returncode, done.stderr.count("warning: guessing")) == (0, 1)
