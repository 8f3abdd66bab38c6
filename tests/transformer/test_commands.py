"""Through the commands, as a user would."""

import shutil

import pytest

import stagewise
from support.tiny_encoders import write_tiny_encoder


@pytest.mark.timeout(900)
@pytest.mark.filterwarnings("ignore:the encoder does not know")
def test_it_keeps_the_contract(small):
    findings = stagewise.check("transformer", options=small | {"steps": 20}, device="cpu")
    assert set(findings["result"]) == {"ok"}
    assert findings["stage"].nunique() == 6


def test_one_model_is_scored_by_stage_and_exported_without_its_encoder(
    cli, sample, small, tmp_path, home
):
    encoder = write_tiny_encoder(tmp_path / "encoder")
    request = {"options": small | {"encoder": str(encoder), "steps": 60}, "device": "cpu"}
    results = stagewise.run(sample, "transformer", **request)
    parsed = results.query("metric == 'LAS'")
    assert set(parsed["starts_at"]) == {"tokenization", "dependency"}
    (model,) = set(stagewise.train(sample, "transformer", **request)["model"])
    assert len(list(home.glob("models/*/*/model.safetensors"))) == 1

    shutil.rmtree(encoder)
    exported = cli("export", f"transformer[model={model}]", tmp_path / "exported")
    assert exported.returncode == 0, exported.stderr
    assert len(list((tmp_path / "exported").rglob("model.safetensors"))) == 1
    shutil.rmtree(home)
    (tmp_path / "story.txt").write_text("The boat was old. Rose painted it.")
    result = cli("annotate", tmp_path / "exported", tmp_path / "story.txt")
    assert result.returncode == 0, result.stderr
    sentences = stagewise.parse_conllu(result.stdout)
    assert [s.text for s in sentences] == ["The boat was old.", "Rose painted it."]
    assert all(all(s.lemmas) and all(s.upos) and s.heads.count(0) == 1 for s in sentences)
