import errno
import os

import pytest
import torch

from stagewise import InputError, Stage, StagewiseError
from stagewise_adapters.neural.model_files import load_model, save_model

KIND = {"system": "toy", "stage": Stage.POS, "format": 2}
CONFIG = {"words": ["猫", None, "\0", "cat"], "rate": 0.1}
MODEL = torch.nn.Linear(3, 2)


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path, MODEL, CONFIG, **KIND)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_model_comes_back_as_it_was(folder):
    config, weights = load_model(folder, **KIND)
    assert config == CONFIG
    assert torch.equal(weights["weight"], MODEL.weight)
    assert sorted(contents(folder)) == ["model.json", "model.safetensors"]


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: content[:-5],
        lambda content: b"[]",
        lambda content: content.replace(b"cat", b"cot").replace(b"bias", b"bios"),
        lambda content: content[:-1] + bytes([content[-1] ^ 0x80]),
    ],
)
def test_a_corrupt_model_is_named(folder, name, spoil):
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    with pytest.raises(InputError, match=f"the model in {folder} is corrupt"):
        load_model(folder, **KIND)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 1}, "has model format 2, and this release reads up to 1. Upgrade"),
        ({"stage": Stage.LEMMA}, "holds a toy model for pos, not a toy model for lemma"),
        ({"system": "big"}, "holds a toy model for pos, not a big model"),
    ],
)
def test_a_model_of_another_kind_is_refused(folder, change, message):
    with pytest.raises(InputError, match=message):
        load_model(folder, **KIND | change)


@pytest.mark.parametrize("name", ["model.json", "model.safetensors"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        load_model(folder, **KIND)


def test_a_full_disk_leaves_the_old_model_whole(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(folder)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StagewiseError, match=r"cannot write .*: No space left on device"):
        save_model(folder, torch.nn.Linear(5, 5), {}, **KIND)
    assert contents(folder) == before
