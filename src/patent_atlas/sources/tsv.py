"""Streaming a large quoted TSV file. Regular blocks take a fast parser, and the others one that skips bad rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.parallel import in_threads
from patent_atlas.sources import archives, limits
from patent_atlas.sources.source import Reject

# Inside a quoted value every quotation mark is doubled, so a line that opens with a whole field starts a row.
_QUOTED_START = re.compile(rb'\n"[^"\t\n]+"\t')
# A file that another program has saved may leave its ids bare.
_BARE_START = re.compile(rb"\n[A-Z]{0,2}\d[\w\-]{2,}\t")


def check_header(path: Path, required: set[str]) -> list[str]:
    """The file's column names, which must include those `required`."""
    with closing(archives.blocks(path, ".tsv")) as blocks:
        return _header(next(blocks, b""), required, path)


def _header(start: bytes, required: set[str], path: Path) -> list[str]:
    line = start[:65536].partition(b"\n")[0]
    header = [name.strip('" \r').lower() for name in line.decode("utf-8-sig", errors="replace").split("\t")]
    if missing := sorted(required - set(header)):
        raise AtlasError(
            f"{path} lacks the column {', '.join(missing)}. It must be tab-separated UTF-8 with PatentsView's header, "
            f"and starts with {line[:80]!r}."
        )
    return header


def read_tsv(path: Path, required: set[str], optional: set[str], reject: Reject) -> Iterator[pl.DataFrame]:
    """Some columns as text, in batches. Empty fields and absent optional columns are null."""
    blocks = archives.blocks(path, ".tsv")
    start = next(blocks, b"")
    header = _header(start, required, path)
    names = [name if header.index(name) == place else f"{name} {place}" for place, name in enumerate(header)]
    wanted = [name for name in names if name in required | optional]
    absent = [pl.lit(None, pl.String).alias(name) for name in optional - set(names)]
    texts = whole_rows(chain([start.partition(b"\n")[2]], blocks), path)
    for text, rows in in_threads(lambda text: (text, _regular(text, names, wanted)), texts):
        yield (_irregular(text, names, wanted, path, reject) if rows is None else rows).with_columns(absent)


def whole_rows(blocks: Iterable[bytes], origin: object) -> Iterator[bytes]:
    """The same bytes, cut only between rows."""
    rest = b""
    for block in blocks:
        end, row_start = len(block), _QUOTED_START if (rest or block).startswith(b'"') else _BARE_START
        while (end := block.rfind(b"\n", 0, end)) >= 0 and not row_start.match(block, end):
            pass
        if end >= 0:
            yield b"".join([rest, memoryview(block)[: end + 1]])
            rest = b""
        rest += block[end + 1 :]
        if len(rest) > limits.TSV_ROW_BYTES:
            raise AtlasError(f"{origin} has a row of over {limits.TSV_ROW_BYTES // limits.MIB} MiB. Download it again.")
    if rest.strip():
        yield rest if rest.endswith(b"\n") else rest + b"\n"


def _tabs(text: bytes) -> int:
    codes, step = np.frombuffer(text, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[at : at + step] == ord("\t"))) for at in range(0, len(codes), step))


def _regular(text: bytes, names: list[str], wanted: list[str]) -> pl.DataFrame | None:
    """The rows, if they have the right number of fields. polars alone would pad or cut the others."""
    try:
        rows = pl.read_csv(
            text,
            has_header=False,
            separator="\t",
            schema=dict.fromkeys(names, pl.String),
            columns=[names.index(name) for name in wanted],
            null_values=[""],
        )
    except pl.exceptions.PolarsError:
        return None
    return rows if _tabs(text) == rows.height * (len(names) - 1) else None


def _irregular(text: bytes, names: list[str], wanted: list[str], path: Path, reject: Reject) -> pl.DataFrame:
    import pyarrow as pa
    from pyarrow import csv

    def skip(row: csv.InvalidRow) -> str:
        reject(path.name, f"the row does not have {row.expected_columns} fields", [row.text])
        return "skip"

    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=names, block_size=len(text) + 1, use_threads=False),
            csv.ParseOptions(delimiter="\t", newlines_in_values=True, invalid_row_handler=skip),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except (pa.ArrowInvalid, UnicodeError) as error:
        raise AtlasError(f"{path} is not tab-separated UTF-8 ({str(error)[:200]}). Download it again.") from error
    return pl.DataFrame(table)
