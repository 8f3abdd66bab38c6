"""Runs the examples of the pages on adapters and on other people's systems."""

import re
import shlex
import sys
from pathlib import Path

from stagewise import Stage
from stagewise_adapters.command.description import read_description

ROOT = Path(__file__).parents[2]


def write_examples(page, folder):
    """Saves each block that starts with its file's name, and returns the page."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for name, content in re.findall(r"(?s)```(?:python|toml)\n# (\S+)\n(.*?)```", text):
        (folder / name).write_text(content, encoding="utf-8")
    return text


def test_the_commands_of_the_adapters_page_run(cli, tmp_path, monkeypatch):
    page = write_examples("adapters.md", tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert len((tmp_path / "chain.py").read_text().splitlines()) < 20
    lines = "".join(re.findall(r"(?s)```bash\n(.*?)```", page)).splitlines()
    assert len(lines) >= 5
    for line in lines:
        result = cli(*shlex.split(line)[1:])
        assert result.returncode == 0, line + result.stdout + result.stderr
        assert re.search("UPOS|LAS|keeps the contract|repeatable,ok", result.stdout), line


def test_the_program_descriptions_are_valid(cli, tmp_path):
    write_examples("other-systems.md", tmp_path)
    assert list(read_description(tmp_path / "corenlp.toml")) == list(Stage)[:4]
    result = cli("check", tmp_path / "lower.toml")
    assert result.returncode == 0, result.stdout + result.stderr
