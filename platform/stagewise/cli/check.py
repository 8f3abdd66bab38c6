"""`stagewise check`."""

import textwrap
from collections import Counter
from typing import Annotated

import typer

from stagewise.cli.options import Device, OutputFormat, Preset, Settings, System, Timeout
from stagewise.cli.output import Format, print_rows
from stagewise.conformance.checks import Finding, Result, check_system
from stagewise.experiments.planning import Request
from stagewise.hosting.process import Resources
from stagewise.registry.spec import parse_pairs


def command(
    system: System,
    data: Annotated[
        str | None,
        typer.Option("--data", metavar="DATA", help="A treebank. Default: a small invented one."),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="PATH", help="Load this in place of training.")
    ] = None,
    preset: Preset = "quick",
    settings: Settings = None,
    device: Device = "auto",
    timeout: Timeout = None,
    output_format: OutputFormat = Format.TABLE,
) -> None:
    """Test an adapter against the contract. Exits with status 1 on a breach."""
    request = Request(system, model=model, preset=preset, options=parse_pairs(settings or ()))
    findings = check_system(request, data, Resources(device=device, timeout=timeout))
    if output_format is Format.TABLE:
        _print_summary(system, findings)
    else:
        print_rows(Finding._fields, findings, output_format)
    if any(finding.result is Result.BREACH for finding in findings):
        raise typer.Exit(1)


def _print_summary(system: str, findings: list[Finding]) -> None:
    stages = list(dict.fromkeys(finding.stage for finding in findings))
    counts = Counter((finding.stage, finding.result) for finding in findings)
    rows = [[stage, *(counts[stage, result] for result in Result)] for stage in stages]
    print_rows(["stage", *Result], rows, Format.TABLE)
    for finding in findings:
        if finding.explanation:
            print(f"\n{finding.result}: {finding.stage}, {finding.check}")
            print(textwrap.indent(finding.explanation, "  "))
    breaches = sum(counts[stage, Result.BREACH] for stage in stages)
    if breaches:
        print(f"\n{system} breaks the contract in {breaches} of {len(findings)} checks.")
    else:
        print(f"\n{system} keeps the contract.")
