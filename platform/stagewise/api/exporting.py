"""`export` from Python."""

from pathlib import Path

from stagewise.running.deployment import deployed_pipeline
from stagewise.running.exporting import export_pipeline


def export(pipeline: str | Path, folder: str | Path) -> list[str]:
    """Copies a pipeline and its models into a new folder. Returns what else it needs to run."""
    return export_pipeline(deployed_pipeline(pipeline), Path(folder).expanduser())
