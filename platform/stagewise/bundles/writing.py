"""`bundle` from Python."""

import json
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stagewise import __version__
from stagewise.analysis.runs.run_selection import listed
from stagewise.analysis.runs.stored_data import find_stored_data, is_stored_name
from stagewise.bundles import attachments
from stagewise.bundles.archive import FORMAT_VERSION, INDEX, ArchiveWriter, RunFiles
from stagewise.bundles.figures import as_csv, figures_of
from stagewise.bundles.readme import readme
from stagewise.bundles.scrubbing import Scrubber
from stagewise.bundles.without_gold import GoldText, stand_off
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, gold_files, in_encoding
from stagewise.datasets.gold import CV, GoldData
from stagewise.formats.conllu import to_conllu
from stagewise.formats.serialization import pack
from stagewise.storage.database import Database
from stagewise.storage.history.eligibility import why_unranked
from stagewise.storage.history.latest import latest_results, name_runs
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.storage.listing import run_frame
from stagewise.support import limits
from stagewise.support.errors import InputError, warn
from stagewise.support.home import home_folder
from stagewise.support.output_files import OutputFile
from stagewise.support.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

_QUOTATION = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|“[^”]*”""")


def bundle(
    data: DataLike | Sequence[DataLike],
    *,
    output: str | Path,
    with_data: bool = False,
    with_models: bool = False,
    include: Sequence[str | Path] = (),
    overwrite: bool = False,
    encoding: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Writes a study as one zip file that `verify` can check. Returns a row for each run in it.

    It takes the latest run of each system and seed on the present gold of each data set, on every
    split. With each go its scores, predictions, settings and provenance, the source of your own
    adapters, and the grid file that made it. `include` adds other files, such as a plug-in.

    Without `with_data` it holds no gold text or annotation: predictions point into the gold, and
    are left out if they cannot. Models hold words of their training data, and go in only
    `with_models`. Absolute paths are cut to their last part, in source code too, and keys are
    masked or refused.
    """
    if not (given := listed([data])):
        raise InputError("name the data sets to bundle")
    included, files = list(map(Path, include)), [gold_files(one) for one in given]
    target = OutputFile(output, overwrite=overwrite, inputs=chain(included, *files))
    database = Database.open(db, read_only=True)
    with tempfile.TemporaryFile() as file, zipfile.ZipFile(file, "w") as opened:
        groups = [_runs(database, in_encoding(one, encoding)) for one in given]
        runs = list({run.run_id: run for own in groups for run in own}.values())
        places, grids = attachments.source_places(runs), list(attachments.grid_files(runs))
        known: list[str | Path] = [*places, *grids, *included, *chain(*files)]
        known += [
            name for run in runs for name in (run.info.provenance or {}).get("data_files", ())
        ]
        folders = [Path.cwd(), home_folder(), *(Path(p).absolute().parent for p in known)]
        archive, scrubber = ArchiveWriter(opened), Scrubber(places, folders)
        datasets = []
        for number, (one, paths, own) in enumerate(zip(given, files, groups, strict=True), 1):
            datasets.append(_dataset(one, paths, own, encoding))
            if with_data:
                _add_data(archive, f"data/{number}", one, paths)
        _add_runs(archive, database, runs, scrubber, with_data)
        for name, place in places.items():
            attachments.add_source(archive, place, Path(name), scrubber)
        for path in _with_distinct_names([*grids, *included]):
            attachments.add_source(archive, f"files/{path.name}", path, scrubber)
        if with_data:
            attachments.add_training_data(archive, runs)
        if with_models:
            attachments.add_models(archive, runs, scrubber)
        index = {"format_version": FORMAT_VERSION, "stagewise": __version__}
        index |= {"with_data": with_data, "with_models": with_models, "datasets": datasets}
        archive.add_json(INDEX, scrubber.data(index))
        archive.add("README.md", scrubber.text(readme(index, runs, target.path.name)))
        archive.check_size()
        opened.close()
        file.seek(0)
        target.write(iter(partial(file.read, limits.CHUNK_BYTES), b""))
    return run_frame(runs)


def _runs(database: Database, data: DataLike) -> list[StoredRun]:
    """The latest runs on the data's present gold, on every split."""
    splits = {run.info.split for run in database.runs()}
    if not is_stored_name(database, data):
        splits &= {*GoldData(data).splits, CV}
    found, stale = set(), []
    for split in sorted(splits):
        stored = find_stored_data(database, data, split)
        found |= {result.run.run_id for result in latest_results(stored.runs)}
        held = {run.info.system for run in stored.runs}
        stale += [run.run_id for run in stored.on_other_gold if run.info.system not in held]
    if stale:
        warn(f"the gold of {data} has changed since {name_runs(stale)}, which the bundle lacks")
    if not found:
        raise InputError(f"no run is stored on {data} as it is today. `stagewise runs` lists all")
    return [run for run in database.runs() if run.run_id in found]


def _dataset(
    data: DataLike, paths: Sequence[Path], runs: Sequence[StoredRun], encoding: str | None
) -> dict[str, Any]:
    """A data set's entry in the index."""
    origins = [run.info.provenance or {} for run in runs]
    recorded = (Path(name).name for origin in origins for name in origin.get("data_files", ()))
    return {
        "name": runs[-1].info.dataset,
        "files": list(dict.fromkeys([path.name for path in paths] or recorded)),
        "is_one_file": isinstance(data, str | Path) and Path(data).is_file(),
        "encoding": encoding or origins[-1].get("encoding"),
        "runs": [run.run_id for run in runs],
    }


def _add_data(archive: ArchiveWriter, folder: str, data: DataLike, paths: Sequence[Path]) -> None:
    for path in paths:
        archive.add(f"{folder}/{path.name}", path)
    if paths:
        return
    if isinstance(data, str) and ":" not in data:
        raise InputError(f"--with-data needs the files of {data}. Name its folder")
    gold = GoldData(data)
    for split in gold.splits:
        archive.add(f"{folder}/{split}.conllu", to_conllu(gold.read(split)))


def _with_distinct_names(paths: Sequence[Path]) -> Iterator[Path]:
    names: dict[str, Path] = {}
    for path in paths:
        if not names.setdefault(path.name, path).samefile(path):
            raise InputError(f"{names[path.name]} and {path} have the same name. Rename one")
        yield path


def _add_runs(
    archive: ArchiveWriter,
    database: Database,
    runs: Sequence[StoredRun],
    scrubber: Scrubber,
    with_data: bool,
) -> None:
    with progress_bar("Bundling") as report:
        for done, run in enumerate(runs, 1):
            names, gold = RunFiles.of(run.run_id), database.gold(run.info.gold_hash)
            archive.add_json(names.info, scrubber.data(_info(run, GoldText(gold), with_data)))
            rows = (row for _, row in database.scores(run.run_id))
            archive.add(names.scores, as_csv(figures_of(rows, with_text=with_data)))
            output, counts = database.predictions(run.run_id), database.frequencies(run.run_id)
            if with_data:
                content = json.loads(zlib.decompress(pack(output))) | {"frequencies": counts}
            else:
                content = stand_off(output, counts, gold, _given_stages(run))
            if content is None:
                warn(
                    f"the predictions of run {run.run_id} would reveal the gold text, so the "
                    "bundle lacks them and the run cannot be verified. --with-data includes them"
                )
            else:
                archive.add_json(names.predictions, content, indent=None)
            report(done, len(runs), "")


def _given_stages(run: StoredRun) -> list[Stage]:
    """The stages that the run took from the gold, or does not score. An import may hold any."""
    scored = {info.stage for info in run.info.stages}
    inputs = {stage for info in run.info.stages for stage in info.gold_inputs}
    return [stage for stage in Stage if stage in inputs or stage not in scored]


def _info(run: StoredRun, text: GoldText, with_data: bool) -> dict[str, Any]:
    """All that is stored of a run, but for its scores and documents."""
    info = asdict(run.info)
    info |= {"created_at": run.created_at.isoformat(), "text_hash": text.hash}
    for stage, fields in zip(run.info.stages, info["stages"], strict=True):
        fields["unranked"] = why_unranked(Result(run, stage), gold_hash=run.info.gold_hash)
        del fields["warnings"]
    if not with_data:
        warnings = (_QUOTATION.sub("…", warning) for warning in run.info.warnings)
        info["warnings"] = ["(quotes the gold)" if text.is_quoted_in(w) else w for w in warnings]
    return info
