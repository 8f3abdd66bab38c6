"""`report` from Python."""

from pathlib import Path

from stagewise.analysis.rescoring import with_stored_factors
from stagewise.analysis.runs.display_names import Display
from stagewise.analysis.runs.stored_data import StoredData, asked_data
from stagewise.datasets.data_argument import DataLike, gold_files
from stagewise.report.content import report_content
from stagewise.report.html_page import report_page
from stagewise.scoring.plugins.plugin_loading import Factors, Plugins, load_scorers
from stagewise.storage.database import Database
from stagewise.support.errors import InputError, warn
from stagewise.support.output_files import OutputFile


def write_report(
    data: DataLike,
    output: str | Path = "report.html",
    *,
    overwrite: bool = False,
    by: Factors = None,
    plugin: Plugins = None,
    split: str | None = None,
    dataset: str | None = None,
    encoding: str | None = None,
    display: Display = None,
    db: str | None = None,
) -> Path:
    """Writes one HTML file on the stored runs of a data set, and returns its path.

    `data` may be the stored name of the data set, so that only the database is needed.
    `display` maps stored names to those to show, or is a TOML file with a `[display]` table.
    """
    file = OutputFile(output, overwrite=overwrite, inputs=gold_files(data))
    scorers = load_scorers(plugin, by)
    database = Database.open(db, read_only=True)
    found = _find(database, data, split, dataset, encoding)
    scorers.try_on(gold := database.gold(found.gold_hash))
    scorers = with_stored_factors(scorers, found.runs, gold)
    content = report_content(database, found, scorers, display)
    if not content["boards"]:
        raise InputError(f"the runs on {found.title} have no scores to report")
    cautions = (note for board in content["boards"] for note in board["cautions"])
    warnings = (text for own in content["warnings"].values() for text in own)
    for note in dict.fromkeys([*content["notes"], *cautions, *warnings]):
        warn(note)
    file.write(report_page(content))
    return file.path


def _find(
    database: Database, data: DataLike, split: str | None, dataset: str | None, encoding: str | None
) -> StoredData:
    stored = sorted({f"{run.info.dataset} ({run.info.split})" for run in database.runs()})
    if not stored:
        raise InputError(f"{database.label} holds no runs. Make some with `stagewise run`")
    listing = f"The database has runs on: {', '.join(stored)}"
    try:
        found = asked_data(database, data, split, dataset, encoding)
    except InputError as error:
        if isinstance(data, str) and not Path(data).exists():
            raise InputError(f"{error}\n{listing}") from None
        raise
    if found.runs:
        return found
    if found.on_other_gold:
        raise InputError(
            f"the runs on {found.title} were made on other gold data than these files "
            f"hold. To report them, give the stored name: stagewise report {found.name}"
        )
    raise InputError(
        f"no runs are stored for {found.title}. Make some with `stagewise run`, "
        f"or choose others with --split or --dataset.\n{listing}"
    )
