import sys

from stagewise import predictions, to_conllu
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import STORED_FLAGS, Flag, like
from stagewise.cli.printing.output import Format, print_rows
from stagewise.core.stages import LAYERS, SPAN_LAYERS, Kind
from stagewise.formats.editing import cell_texts
from stagewise.support.progress import say

_LAYERS = {"form": "forms"} | {
    layer.item: name
    for name, layer in LAYERS.items()
    if layer.kind in (Kind.LABELS, Kind.HEADS) and layer.is_input
}


@command_for(
    predictions,
    examples=["stagewise predictions UD_Chinese-GSD udpipe --from dependency -o parsed.conllu"],
    flags={
        **STORED_FLAGS,
        "system": Flag("The system's stored name.", "SYSTEM"),
        "start": like("start", "The latest run in which this is the first stage that is not gold."),
        "seed": Flag("The latest run with this seed.", "N", kind=int),
        "run": Flag("This run, even if it is not the latest.", "ID", kind=int),
        "output": like("output", "The file to write, CoNLL-U or .iob2. Default: standard output."),
        "output_format": like("output_format", "Any but table prints a row for each word."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Write a stored run's output as CoNLL-U."""
    document = predictions(**arguments)
    if arguments["output"] is not None:
        say(f"Wrote {arguments['output']}")
    if output_format is not Format.TABLE:
        names = _LAYERS | ({"confidence": "confidences"} if arguments["confidence"] else {})
        spans = {layer.item: name for name, layer in SPAN_LAYERS.items() if document.has(name)}
        rows = (
            [number, word + 1, *((layer[word] if layer else None) for layer in layers)]
            for number, sentence in enumerate(document, 1)
            for layers in [
                [getattr(sentence, name) for name in names.values()]
                + [cell_texts(sentence, name) for name in spans.values()]
            ]
            for word in range(len(sentence))
        )
        print_rows(["sentence", "word", *names, *spans], rows, output_format, exact=True)
    elif arguments["output"] is None:
        sys.stdout.write(to_conllu(document))
