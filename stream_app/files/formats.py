"""Which format a file is in. Its content decides, as names mislead and a pipe has none."""

from collections.abc import Mapping

from stream_app.files import json_lines
from stream_app.files.delimited import DelimitedTable
from stream_app.files.dialect import sniff
from stream_app.files.names import known_names
from stream_app.files.source import Source
from stream_app.files.table import Table

_OTHERS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "this is a workbook or a zip archive; save it as CSV, or unpack it",
    (
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
    ): "of compressed files only gzip is read; unpack it into a pipe",
    (
        b"<?xml",
        b"<!DOCTYPE",
        b"<!doctype",
        b"<html",
    ): "this is XML or a web page; expected CSV, JSON or Parquet",
}


def open_table(source: Source, kind: str, columns: Mapping[str, str]) -> Table:
    with source.open() as file:
        magic = file.read(16)
    if magic.startswith(b"PAR1\x15"):
        # The other formats start sooner without these libraries.
        from stream_app.files.parquet import ParquetTable

        return ParquetTable(source)
    for starts, cause in _OTHERS.items():
        if magic.startswith(starts):
            raise source.error(cause)

    head = source.head()
    if not head.strip():
        raise source.error("the file is empty; export it again")
    if b"\0" in head[:16]:
        raise source.error("this is not UTF-8 text; name its encoding, such as --encoding utf-16")
    if json_lines.is_json(head):
        from stream_app.files.json_table import JsonTable

        return JsonTable(source, kind)
    return DelimitedTable(source, sniff(head.decode(errors="replace"), kind, known_names(kind, columns)))
