"""The runs that `delete` and `rename` are pointed at."""

from collections.abc import Sequence

from sqlalchemy import Connection

from stagewise.storage.access.read_runs import read_run
from stagewise.storage.engine.values import storable_name
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.typed_names import stored_name
from stagewise.storage.listing import known_name
from stagewise.support.errors import InputError

RunIds = int | Sequence[int] | None


def select_runs(
    connection: Connection,
    runs: Sequence[StoredRun],
    run: RunIds,
    system: str | None,
    dataset: str | None,
    *,
    unasked: bool = False,
) -> list[StoredRun]:
    """The runs that match `run`, `system` and `dataset`. `system` may be short, as in tables.

    If `unasked`, nobody will confirm the choice, so a short name must fit only one system.
    """
    if system is not None:
        typed, known = storable_name(system), [one.info.name for one in runs]
        fitting = sorted({name for name in known if name.shortens_to(typed)})
        if unasked and typed not in known and len(fitting) > 1:
            raise InputError(f"{typed} could mean {' or '.join(fitting)}. Give the whole name")
        system = stored_name(typed, runs, known)
    ids = sorted(set(run)) if isinstance(run, Sequence) else [] if run is None else [run]
    if not ids and system is None and dataset is None:
        raise InputError("say which runs, with --run ID, --system NAME or --dataset NAME")
    chosen = [read_run(connection, int(run_id)) for run_id in ids] or list(runs)
    for kind, column, name in (("data set", "dataset", dataset), ("system", "system", system)):
        if name is None:
            continue
        names = {found.run_id: getattr(found.info, column) for found in chosen}
        others = {run_id for run_id, own in names.items() if own != storable_name(name)}
        if ids and others:
            raise InputError(f"the {kind} of run {min(others)} is {names[min(others)]}, not {name}")
        known_name(kind, name, sorted(set(names.values())))
        chosen = [found for found in chosen if found.run_id not in others]
    return chosen
