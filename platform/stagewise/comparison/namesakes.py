"""What a stored name says of a system's training, and whether it means one system everywhere."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from stagewise.comparison.origins import Origin, training_labels
from stagewise.comparison.studies import Entries, Study
from stagewise.datasets.derived import LABEL_KEYS
from stagewise.registry.spec import split_systems
from stagewise.storage.results import recipe_differences


def name_parts(name: str) -> tuple[str, list[str]]:
    """`a[x=1,y=2]` is `a` with `x=1` and `y=2`."""
    stem, bracket, rest = name.partition("[")
    return (stem, split_systems(rest[:-1])) if bracket and rest.endswith("]") else (name, [])


def without(name: str, keys: Collection[str]) -> str:
    """The name less these keys, or less these whole `key=value` pairs."""
    stem, pairs = name_parts(name)
    kept = [pair for pair in pairs if pair not in keys and pair.partition("=")[0] not in keys]
    if kept == pairs:
        return name
    return f"{stem}[{','.join(kept)}]" if kept else stem


def short_names(names: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The names less what they all have in brackets, and that, which the title must then say."""
    listed = list(dict.fromkeys(names))
    shared = [p for p in name_parts(listed[0])[1] if all(p in name_parts(n)[1] for n in listed)]
    return {name: without(name, shared) for name in listed}, shared


def with_steady_names(study: Study) -> Study:
    """Makes each name stand for one way of training on all the treebanks."""
    entries = {treebank: dict(own) for treebank, own in study.entries.items()}
    for system in study.systems:
        if _is_mixed(study, system):
            for treebank, own in entries.items():
                if system in own and not _is_own_training(study, treebank, system):
                    label = training_labels({system: Origin.of(own[system])})[system]
                    own[f"{system} trained on {label}"] = own.pop(system)
        else:
            for treebank, own in entries.items():
                _add_home_run(study, system, treebank, own)
    return replace(study, entries=entries)


def namesake_notes(study: Study) -> list[str]:
    """Settings may well be tuned for each treebank, but the reader must be told."""
    notes = []
    for system in study.systems:
        first, *others = (own[system][-1] for own in study.entries.values() if system in own)
        found = dict.fromkeys(what for other in others for what in recipe_differences(first, other))
        if found:
            notes.append(f"{system} differs between the treebanks in its {' and '.join(found)}.")
    return notes


def _origins(study: Study, system: str) -> dict[str, Origin]:
    """By treebank, where the training data is known."""
    found = {name: Origin.of(own[system]) for name, own in study.entries.items() if system in own}
    return {treebank: origin for treebank, origin in found.items() if origin.train_hash}


def _is_mixed(study: Study, system: str) -> bool:
    """As `--name` and `--model` allow: neither one training set, nor each treebank's own."""
    origins = _origins(study, system)
    if len({origin.train_hash for origin in origins.values()}) < 2:
        return False
    return not all(_is_own_training(study, treebank, system) for treebank in origins)


def _is_own_training(study: Study, treebank: str, system: str) -> bool:
    """Whether it learnt from that treebank, and as much of it as its name says. True if unknown."""
    seeds = study.entries[treebank][system]
    origin = Origin.of(seeds)
    if origin.train_hash is None:
        return True
    if origin.trained_on != seeds[-1].run.info.dataset:
        return False
    # Only a name records --train-size, but a rival with more of the same data shows up a sample.
    return without(system, LABEL_KEYS) != system or not any(
        other.trained_on == origin.trained_on
        and other.train_hash != origin.train_hash
        and (other.train_words or 0) > (origin.train_words or 0)
        for other in study.origins(treebank).values()
    )


def _add_home_run(study: Study, system: str, treebank: str, own: Entries) -> None:
    """`a[train_on=T]` is stored as plain `a` on T itself, where it is an ordinary run."""
    plain = without(system, ["train_on"])
    if system in own or plain not in study.entries[treebank]:
        return
    seeds = study.entries[treebank][plain]
    if {Origin.of(seeds).train_hash} == {o.train_hash for o in _origins(study, system).values()}:
        own[system] = seeds
