"""The one reader behind every format: blocks in, checked integer columns out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from stagewise.core.columns import NO_HEAD, Integers
from stagewise.core.document import Document
from stagewise.formats.reader.assembly import (
    ParsedBlock,
    build_columns,
    build_sentences,
    with_spans,
)
from stagewise.formats.reader.blocks import Block
from stagewise.formats.reader.cells import CellIndex, Cells
from stagewise.formats.reader.codebook import Codebook, PerValue, cell_value
from stagewise.formats.reader.column_checks import MISSING_HEAD, check_trees, check_widths
from stagewise.formats.reader.frames import read_frames
from stagewise.formats.reader.layouts import CONLLU_FIELDS, Layout, recognise
from stagewise.formats.reader.outline import Ids, Outline
from stagewise.formats.reader.problems import Problems, quoted
from stagewise.formats.reader.size_limits import Tally
from stagewise.support import limits
from stagewise.support.errors import InputError, warn

_ENOUGH_PROBLEMS = 10_000
_NOT_A_HEAD = -2
# Out of range in any sentence, and still safe to add an offset to.
_FAR_HEAD = 10**9

_FIELD_NAMES = {layer: name for name, layer in CONLLU_FIELDS.items()}
_EDGES = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?:[^|]+(\|[0-9]{1,9}(\.[0-9]{1,9})?:[^|]+)*")
_FORMULA_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|ERROR!)|Err:5\d\d")
_PLAIN_FORM, _BLANK_FORM, _LOST_FORM = range(3)


def parse_blocks(blocks: Iterable[Block], source: str, *, gold: bool) -> Document:
    parser = Parser(source, gold=gold)
    for block in blocks:
        parser.add(block)
    document = parser.finish()
    if document is None:
        raise no_sentences(source)
    for note in parser.span_notes:
        warn(note)
    return document


def no_sentences(source: str) -> InputError:
    return InputError(f"{source}:1: no sentences: the file is empty or holds only comments")


class Parser:
    """Takes a file's blocks in order. Without a `layout`, the first block decides it.

    With `keep_p_columns`, those of CoNLL-X and CoNLL-2009 become the sentences' other columns.
    """

    def __init__(
        self, source: str, *, gold: bool, layout: Layout | None = None, keep_p_columns: bool = False
    ) -> None:
        self.layout, self._keep_p_columns = layout, keep_p_columns
        self._source, self._gold = source, gold
        self._problems, self._warnings = Problems(source), Problems(source)
        self._parts: list[ParsedBlock] = []
        self._ids = Ids()
        self._codebooks: dict[str, Codebook] = {"forms": Codebook()}
        self._automatic: dict[str, Codebook] = {}
        self._form_kinds = PerValue(self._codebooks["forms"], _form_kind)
        self._head_texts = Codebook(cell_value)
        self._head_numbers = PerValue(self._head_texts, partial(_head_number, gold=gold))
        self._codebooks["deps"] = Codebook(cell_value)
        self._edge_counts = PerValue(self._codebooks["deps"], _edge_count)
        self._bad_deps = PerValue(self._codebooks["deps"], _is_bad_deps)
        self._has_heads = False
        # How the spans in MISC were read. A stream only passes them on, and need not say so.
        self.span_notes: list[str] = []
        self._tally = Tally(source)

    def add(self, block: Block) -> None:
        table = CellIndex(block)
        self._tally.add(len(table.widths), "lines", limits.FILE_LINES)
        outline = Outline(table, self._ids, self._problems)
        self._tally.add_text(len(outline.words), outline.count)
        if not outline.count:
            return
        layout = self.layout = self.layout or recognise(outline, self._source)
        if self._keep_p_columns and layout.p_columns and not layout.has_dashes:
            layout = replace(layout, others=layout.p_columns)
        check_widths(outline, layout)
        outline.check()
        frames = read_frames(outline, layout, self._tally)
        codes = self._read_layers(outline, layout, layout.layers, self._codebooks)
        automatic = self._read_layers(outline, layout, layout.automatic, self._automatic)
        self._check_values(outline, layout, codes)
        self._check_heads(outline, layout, codes.get("heads"))
        self._parts.append(ParsedBlock(outline, layout, codes, automatic, frames))
        if len(self._problems) >= _ENOUGH_PROBLEMS and self._has_heads:
            last = block.first_line + len(outline.lines) - 1
            raise InputError(f"{self._problems.message()}\n  Reading stopped at line {last:,}.")

    def finish(self) -> Document | None:
        """The sentences of the blocks so far, if there are any."""
        if not self._has_heads:
            self._problems.forget(MISSING_HEAD)
        self._problems.raise_if_any()
        if len(self._warnings):
            warn(self._warnings.message())
        if not self._parts:
            return None
        columns = build_columns(self._parts, self._codebooks)
        columns, self.span_notes = with_spans(self._parts, columns, self._source)
        automatic = {name: codebook.values for name, codebook in self._automatic.items()}
        build = partial(build_sentences, self._parts, columns, automatic)
        return Document.from_columns(columns, build, self._source)

    def _read_layers(
        self,
        outline: Outline,
        layout: Layout,
        columns: Mapping[str, int],
        codebooks: dict[str, Codebook],
    ) -> dict[str, Integers]:
        codes = {}
        for layer, column in columns.items():
            cells = outline.table.cells(outline.words, column)
            name = f"column {column + 1 - layout.added} ({_FIELD_NAMES[layer]})"
            if layer == "forms":
                self._check_forms(outline, cells, column, name)
            else:
                self._check_filled(outline, cells, name)
            if layout.has_dashes and layer in ("feats", "deps"):
                cells = replace(cells, lengths=cells.lengths * ~cells.are("-"))
            if layer == "heads":
                codes[layer] = self._read_heads(outline, cells, column, name)
            elif layer != "misc":  # No score depends on it, so it is read only on demand.
                if layer not in codebooks:
                    codebooks[layer] = Codebook(_lemma if layer == "lemmas" else cell_value)
                codes[layer] = codebooks[layer].encode(cells)
        return codes

    def _read_heads(self, outline: Outline, cells: Cells, column: int, name: str) -> Integers:
        heads = self._head_numbers.of(self._head_texts.encode(cells))
        outline.report(
            "unreadable head",
            outline.words[heads == _NOT_A_HEAD],
            lambda row: (
                f"the head {quoted(outline.cell(row, column))} in {name} "
                "is not a word number, 0 or _"
            ),
        )
        return np.maximum(heads, NO_HEAD)

    def _check_forms(self, outline: Outline, cells: Cells, column: int, name: str) -> None:
        ranges = outline.table.cells(outline.ranges, column)
        size = int(cells.lengths.sum() + ranges.lengths.sum())
        self._tally.add(size, "bytes of word forms", limits.FILE_FORM_BYTES)
        is_empty = cells.lengths == 0
        if is_empty.any() and not self._gold:
            # The text is intact there, since the token's own line spells it.
            is_covered = outline.in_multiword()
            lines = outline.words[is_empty & is_covered] + outline.table.first_line
            cause = f"{name} is empty in a word of a multiword token"
            self._warnings.add_all("empty form", lines, cause)
            is_empty &= ~is_covered
        rows = np.concatenate([outline.words[is_empty], outline.ranges[ranges.lengths == 0]])
        outline.report("empty cell", rows, f"{name} is empty")

    def _check_filled(self, outline: Outline, cells: Cells, name: str) -> None:
        rows = outline.words[cells.lengths == 0]
        cause = f"{name} is empty"
        if self._gold:
            outline.report("empty cell", rows, f"{cause}. Write _ for no value")
        else:
            lines = rows + outline.table.first_line
            self._warnings.add_all("empty cell", lines, f"{cause}; read as _")

    def _check_values(self, outline: Outline, layout: Layout, codes: dict[str, Integers]) -> None:
        words, kinds = outline.words, self._form_kinds.of(codes["forms"])
        if self._gold:
            outline.report("blank form", words[kinds == _BLANK_FORM], "the form is only whitespace")
        lines = words[kinds == _LOST_FORM] + outline.table.first_line
        lost = (
            "the form is a spreadsheet's error value: a word seems to have been read as a formula"
        )
        self._warnings.add_all("spreadsheet error", lines, lost)
        if "deps" in codes:
            edges = int(self._edge_counts.of(codes["deps"]).sum())
            self._tally.add(edges, "enhanced edges", limits.FILE_EDGES)
            outline.report(
                "unreadable DEPS",
                words[self._bad_deps.of(codes["deps"]) > 0],
                lambda row: (
                    f"DEPS {quoted(outline.cell(row, layout.layers['deps']))} "
                    "is not a list such as 2:obj|4:obj"
                ),
            )

    def _check_heads(self, outline: Outline, layout: Layout, heads: Integers | None) -> None:
        if heads is None:
            heads = np.full(len(outline.words), NO_HEAD, np.int32)
        roots = np.bincount(outline.sentence_of_word[heads == 0], minlength=outline.count)
        outline.check_gaps(roots == 1)
        self._has_heads |= bool((heads != NO_HEAD).any())
        if self._gold:
            check_trees(outline, heads, several_roots=layout.several_roots)
            outline.report(
                MISSING_HEAD,
                outline.words[heads == NO_HEAD],
                "the head is missing, though other words of this gold file have heads",
            )


def _lemma(text: str) -> str | None:
    # Also where the form is `_`: the official scorer takes that lemma as absent too.
    return None if text in ("", "_") else text


def _form_kind(form: str | None) -> int:
    if not form or form.isspace():
        return _BLANK_FORM
    return _LOST_FORM if form[0] in "#E" and _FORMULA_ERROR.fullmatch(form) else _PLAIN_FORM


def _head_number(text: str | None, *, gold: bool) -> int:
    if text is None:
        return NO_HEAD
    if re.fullmatch("[0-9]+", text):
        return int(text) if len(text) <= 9 else _FAR_HEAD
    # Some parsers write -1 for a word that they did not attach.
    return NO_HEAD if not gold and re.fullmatch("-[0-9]+", text) else _NOT_A_HEAD


def _edge_count(deps: str | None) -> int:
    return deps.count("|") + 1 if deps else 0


def _is_bad_deps(text: str | None) -> bool:
    return text is not None and not _EDGES.fullmatch(text)
