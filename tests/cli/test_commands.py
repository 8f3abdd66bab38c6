"""A command is its function's signature, with help and examples."""

import re
import shlex

import pytest

from stagewise.cli import COMMANDS, load_command
from stagewise.cli.command import command_for


def work(data, stage=None, *, start=None, sources=None, seed=7, again=False):
    raise NotImplementedError


def received(line):
    calls = []

    @command_for(work, examples=[])
    def command(arguments, db="own.db"):
        calls.append((arguments, db))

    command.main(shlex.split(line), standalone_mode=False)
    return calls[0]


def test_defaults_are_those_of_the_function():
    defaults = {"stage": None, "start": None, "sources": None, "seed": 7, "again": False}
    assert received("bank") == ({"data": "bank", **defaults}, "own.db")


def test_flags_arrive_under_their_python_names():
    arguments, db = received("bank --from pos srl --with pos=a --with lemma=b --seed 0 --db -x")
    assert arguments == {
        "data": "bank",
        "stage": "srl",
        "start": "pos",
        "sources": {"pos": "a", "lemma": "b"},
        "seed": 0,
        "again": False,
    }
    assert db == "-x"


def test_a_parameter_without_a_flag_is_noticed():
    with pytest.raises(LookupError, match="no Flag for colour"):
        command_for(lambda colour: None, examples=[])(lambda arguments: None)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_names_every_flag_and_shows_no_python(cli, name):
    done, command = cli(name, "--help"), load_command(name)
    assert done.returncode == 0 and done.stdout.startswith(f"Usage: stagewise {name} ")
    spelt = [flag for param in command.params for flag in param.opts if flag.startswith("-")]
    assert [
        flag for flag in spelt if not re.search(rf"^  (-., )?{flag}\b", done.stdout, re.M)
    ] == []
    assert not re.search(r"<\w+>|\{\w+\}|\bNone\b|\bFalse\b|Format\.", done.stdout)
    assert all(f"  {example}\n" in done.stdout for example in command.examples)


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_parse(name):
    command = load_command(name)
    assert command.examples
    for example in command.examples:
        program, called, *arguments = shlex.split(example)
        assert (program, called) == ("stagewise", name)
        command.make_context(name, arguments)


def test_every_command_that_prints_rows_takes_format():
    assert {n for n in COMMANDS if "output_format" not in load_command(n).flags} <= {
        "predictions",
    }


def test_a_usage_error_is_plain_and_points_to_the_help(cli):
    done = cli("run", "bank", "udpipe", "--threads", "0")
    assert done.returncode == 2 and done.stderr.startswith("error: Invalid value for '--threads'")
    assert done.stderr.endswith("See `stagewise run --help`.\n")


@pytest.mark.parametrize("name", ["recommend", "audit", "rank"])
def test_a_second_list_of_systems_adds_to_the_first(name, monkeypatch):
    command, given = load_command(name), {}
    monkeypatch.setattr(command, "_handler", lambda arguments, **own: given.update(arguments))
    command.main(["one", "--systems", "a,b", "--systems", "c"], standalone_mode=False)
    assert given["systems"] == "a,b,c"
