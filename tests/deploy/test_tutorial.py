import re
import shlex
import subprocess
from pathlib import Path

from stagewise import read_document

ROOT = Path(__file__).parents[2]


def test_the_tutorial_runs_as_written(cli, tmp_path, monkeypatch, capfd):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    printed = {}
    for line in "".join(re.findall(r"(?s)```bash\n(.*?)```", page)).splitlines():
        program, *arguments = shlex.split(line)
        if program != "stagewise":
            subprocess.run(line, shell=True, check=True)
            continue
        result = cli(*arguments)
        assert result.returncode == 0, line + "\n" + result.stderr
        printed[arguments[0]] = result.stdout
    assert "Paired differences in LAS" in printed["compare"]
    assert "Recommended for LAS" in printed["recommend"]
    assert (tmp_path / "report.html").read_bytes().startswith(b"<!doctype html>")
    story = read_document(tmp_path / "story.conllu")
    assert " ".join(s.text for s in story) == (tmp_path / "story.txt").read_text().strip()
    assert len(story) == 2 and story.has("heads")

    (code,) = re.findall(r"(?s)```python\n(.*?)```", page)
    exec(code, {})
    assert ", 0, 'root')" in capfd.readouterr().out
