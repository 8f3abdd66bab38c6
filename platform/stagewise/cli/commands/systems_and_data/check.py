import sys
import textwrap
from collections import Counter

import pandas as pd

from stagewise import check
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, Section
from stagewise.cli.printing.output import Format, print_frame, print_rows, print_text

_RESULTS = ("ok", "warning", "breach", "skipped")


@command_for(
    check,
    examples=["stagewise check my_parser.py:MyParser"],
    flags={"data": Flag("A treebank. Default: a small invented one.", "DATA", Section.DATA)},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Test an adapter for malformed output and crashes.

    The rules that every adapter must keep are called the contract. The exit status is 1 if this
    one breaks any.
    """
    findings = check(**arguments)
    if output_format is Format.TABLE:
        _print_summary(arguments["system"], findings)
    else:
        print_frame(findings, output_format)
    if (findings["result"] == "breach").any():
        sys.exit(1)


def _print_summary(system: str, findings: pd.DataFrame) -> None:
    stages = findings["stage"].unique()
    counts = Counter(zip(findings["stage"], findings["result"], strict=True))
    rows = [[stage, *(counts[stage, result] for result in _RESULTS)] for stage in stages]
    print_rows(["stage", *_RESULTS], rows, Format.TABLE)
    for finding in findings.dropna(subset="explanation").to_dict("records"):
        print_text(f"\n{finding['result']}: {finding['stage']}, {finding['check']}")
        print_text(textwrap.indent(finding["explanation"], "  "))
    breaches = sum(counts[stage, "breach"] for stage in stages)
    if breaches:
        print_text(f"\n{system} breaks the contract in {breaches} of {len(findings)} checks.")
    else:
        print_text(f"\n{system} keeps the contract.")
