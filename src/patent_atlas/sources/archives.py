"""The bytes inside a plain, gzipped or zipped file, streamed in blocks and checked against the archive's CRC."""

import copy
import gzip
import zipfile
import zlib
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from isal import igzip, igzip_lib, isal_zlib

from patent_atlas.errors import AtlasError
from patent_atlas.sources import limits

BLOCK_BYTES = 8 * limits.MIB
_DEFLATE64 = 9
_DAMAGE: tuple[Any, ...] = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    isal_zlib.error,
    EOFError,
    NotImplementedError,
)


def blocks(path: Path, suffix: str) -> Generator[bytes, None, None]:
    """The content of `path` or, if that is a zip, of its one member whose name ends in `suffix`."""
    try:
        if path.suffix.lower() == ".zip":
            yield from _member(path, suffix)
            return
        size = 0
        with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                size += len(block)
                limits.check_expansion(path, size)
                yield block
    except _DAMAGE as error:
        raise AtlasError(f"{path} is cut short, damaged or not an archive ({error}). Download it again.") from error


def _member(path: Path, suffix: str) -> Iterator[bytes]:
    with zipfile.ZipFile(path) as archive:
        limits.unzipped_size(path, archive)
        members = [
            m for m in archive.infolist() if m.filename.lower().endswith(suffix) and "__MACOSX" not in m.filename
        ]
        if len(members) != 1:
            raise AtlasError(f"{path} holds {len(members)} {suffix} files and should hold one. Unzip the one to use.")
        (member,) = members
        if member.compress_type == _DEFLATE64 or member.flag_bits & 1:
            raise AtlasError(f"{path} is encrypted or packed with Deflate64. Unzip it, and use the file inside.")
        if member.compress_type == zipfile.ZIP_DEFLATED:
            yield from _inflate(archive, member)
        else:
            with archive.open(member) as file:
                yield from iter(partial(file.read, BLOCK_BYTES), b"")


def _inflate(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Inflate with ISA-L, which outruns zlib. zipfile hands over the packed bytes if told they are stored."""
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    inflater, size, crc = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_DEFLATE), 0, 0
    with archive.open(packed) as file:
        while not inflater.eof and size <= member.file_size:
            hungry = inflater.needs_input
            data = file.read(BLOCK_BYTES // 4) if hungry else b""
            block = inflater.decompress(data, BLOCK_BYTES)
            if hungry and not (data or block):
                break
            size, crc = size + len(block), isal_zlib.crc32(block, crc)
            if block:
                yield block
    if (size, crc) != (member.file_size, member.CRC):
        raise zipfile.BadZipFile("its content fails the CRC check")
