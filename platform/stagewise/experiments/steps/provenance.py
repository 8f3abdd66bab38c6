"""Where a run came from: its command, data files, libraries, source files and training time."""

import hashlib
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.session import Session
from stagewise.models.parts import Part
from stagewise.registry.adapters import adapter_class
from stagewise.registry.pipeline_file import spec_table
from stagewise.registry.sidecar_files import sidecar_files
from stagewise.scoring.conventions.mappings import LabelMapping
from stagewise.support.invocation import current_invocation
from stagewise.support.passwords import mask_settings
from stagewise.support.user_code.imports import top_level_imports
from stagewise.support.user_code.source_hash import without_comments

# What a command's TOML file may name that is source code, and not data.
_SCRIPTS = (".py", ".sh", ".pl", ".rb", ".js", ".r", ".toml")


def provenance(session: Session, chain: Chain | None = None) -> dict[str, Any]:
    """What every run records, an imported one too."""
    invocation = current_invocation()
    train_on = chain.training.train_on if chain else ()
    return {
        "command": invocation.command,
        "grid": invocation.grid,
        "data_files": session.file_hashes(train_on),
        "encoding": session.encoding,
    }


def chain_provenance(
    session: Session, chain: Chain, trained: Sequence[Part], mapping: LabelMapping | None
) -> dict[str, Any]:
    """The provenance of a run of `chain`. `trained` are its parts with their models."""
    models = {part.model.location: part.model for part in trained if part.model}
    seconds = [model.training_seconds for model in models.values()]
    sources = [files for part in chain.walk() for files in _source_files(part)]
    commits = {files[0].name: _git_commit(files) for files in sources}
    training = chain.training
    return provenance(session, chain) | {
        "training_seconds": round(sum(filter(None, seconds)), 1) if set(seconds) - {None} else None,
        "adapter_commits": {name: commit for name, commit in commits.items() if commit} or None,
        # For `bundle`: each entry file, with the hashes of the files that travel with it.
        "source_files": {str(own[0]): {str(f): code_hash(f) for f in own} for own in sources},
        # For `verify --retrain`.
        "plan": {
            "sources": {
                stage: _recipe(source) if isinstance(source, Part) else source
                for stage, source in chain.sources.items()
            },
            "jackknife": chain.jackknife,
            "autodel": chain.autodel,
            "train_on": [list(session.file_hashes([one], own=False)) for one in training.train_on],
            "train_size": training.size,
            "folds": training.folds,
            "mapping": mapping and {"label": mapping.label, "steps": mapping.steps},
            "allow_text_mismatch": session.allow_text_mismatch,
        },
    }


def library_versions(parts: Iterable[Part]) -> dict[str, str]:
    """The versions of the adapters, and of the packages that they declare or import."""
    found: dict[str, str] = {}
    for system in {id(part.system): part.system for part in parts}.values():
        modules = {name for file in system.sources for name in top_level_imports(file)}
        modules -= {"stagewise", *sys.stdlib_module_names}
        names = [name for module in sorted(modules) for name in _packages().get(module, ())]
        for name in (*adapter_class(system.spec).libraries, *names, *system.needs):
            if package := next(iter(metadata.distributions(name=name)), None):
                found[name] = package.version
        found[f"{system.name} adapter"] = system.version
    return found


def code_hash(path: Path) -> str:
    """A hash of a source file. Python's comments are left out, since they make no new version."""
    content = path.read_bytes()
    lines = without_comments(content) if path.suffix == ".py" else [content]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


_packages = cache(metadata.packages_distributions)


def _source_files(part: Part) -> list[list[Path]]:
    """A user's adapter with its modules, and each TOML file of the settings with its scripts."""
    found = [list(part.system.sources)] if part.system.sources else []
    for name in sorted(part.declared.path_settings):
        path = Path(str(part.declared.settings[name])).expanduser().absolute()
        if path.suffix.lower() == ".toml" and path.is_file():
            named = sidecar_files(path).inside
            found.append(
                [path, *(f for f in named if f.suffix.lower() in _SCRIPTS and f.is_file())]
            )
    return found


def _recipe(part: Part) -> dict[str, Any]:
    """The part as a pipeline file's table, less any key. A local adapter is named by its file."""
    table = spec_table(part.system.spec)
    if entry := next(iter(part.system.sources), None):
        table["system"] = f"{entry}:{part.system.name}"
    return dict(mask_settings(table))


def _git_commit(files: Sequence[Path]) -> str | None:
    """The commit of the repository that tracks the first file, with `-dirty` if any has changed."""

    def git(*arguments: str | Path) -> str:
        line = ["git", "--no-optional-locks", "-C", files[0].parent, *arguments]
        return subprocess.run(line, capture_output=True, check=True, text=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", "--", files[0])
        suffix = "-dirty" if git("status", "--porcelain", "--", *files) else ""
        return git("rev-parse", "HEAD") + suffix
    except (OSError, subprocess.CalledProcessError):
        return None
