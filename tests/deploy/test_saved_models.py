"""Models and pipeline files that releases have written must open for ever."""

from dataclasses import replace
from pathlib import Path

import pytest

from stagewise import CombiningSystem, Stage, read_document
from stagewise.deploy.loading import deployed_pipeline
from stagewise.hosting.allow_list import stage_input, take_output
from stagewise.registry.adapters import load_system

FILES = sorted((Path(__file__).parents[1] / "fixtures" / "models").glob("*/*.toml"))


def predict(spec, stage, document):
    """In this process, which saves importing torch for every stage."""
    # Without the options that it was trained with, every size differs from the model's own, as it
    # would after a release that changed the defaults.
    kept = {key: value for key, value in spec.options.items() if key == "precision"}
    system = load_system(replace(spec, options=kept), device="cpu")
    given = stage_input(document, stage, system.reads(stage))
    if isinstance(system, CombiningSystem):
        output = system.combine(stage, given, [predict(m, stage, document) for m in spec.members])
    else:
        system.load(stage, Path(spec.model))
        output = system.predict(stage, given)
    return take_output(document, output, stage, spec.name)


def facts(document, stage):
    if stage is Stage.TOKENIZATION:
        found, offset = set(), 0
        for sentence in document:
            found.add(offset)
            for token in sentence.tokens():
                found.add((offset, sentence.forms[token.first - 1 : token.last]))
                offset += len(token.form)
        return found
    return {
        (number, layer, value if layer == "arguments" else (index, value))
        for number, sentence in enumerate(document)
        for layer in stage.layers
        for index, value in enumerate(getattr(sentence, layer) or ())
        if value is not None
    }


def test_every_trained_system_is_saved():
    assert {path.stem for path in FILES} >= {"udpipe", "syntaxnet", "biaffine", "srl", "hybrid"}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_each_stage_predicts_what_it_did_when_it_was_saved(path):
    saved = read_document(path.with_suffix(".conllu"), gold=False)
    for stage, spec in deployed_pipeline(path).stages.items():
        given = read_document(path.with_name("input.conllu")) if stage == "tokenization" else saved
        now, then = facts(predict(spec, stage, given), stage), facts(saved, stage)
        assert len(then) >= 10, f"{stage} predicts too little to show anything"
        # Processors round differently, which can turn a close call.
        assert max(len(now - then), len(then - now)) <= 1 + len(then) // 25, stage
