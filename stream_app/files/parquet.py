"""Parquet, read by Arrow a batch at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from stream_app.files.source import BLOCK, Source
from stream_app.files.table import Chunk, Layout, Name

_ROWS = 65_536


class ParquetTable:
    is_json = False

    def __init__(self, source: Source) -> None:
        self._source = source
        self.implied: Mapping[str, str] = {}
        with self._open() as file:
            self.names = list(_leaves(file.schema_arrow))

    def chunks(self, layout: Layout) -> Iterator[Chunk]:
        first = 1
        with self._open() as file:
            wanted = sorted({column.name[0] for column in layout.values()})
            for batch in file.iter_batches(_ROWS, columns=wanted, use_threads=False):
                cells = {field: _column(batch, column.name) for field, column in layout.items()}
                yield Chunk(cells, np.arange(first, first + len(batch)))
                first += len(batch)

    @contextmanager
    def _open(self) -> Iterator[parquet.ParquetFile]:
        with self._source.open() as file:
            try:
                yield parquet.ParquetFile(file, buffer_size=BLOCK, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise self._source.error(
                    f"the Parquet file is damaged or cut short: {str(error).strip()!r}"
                ) from None


def _leaves(fields: pa.Schema | pa.StructType) -> Iterator[Name]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((field.name, *name) for name in _leaves(field.type))
        else:
            yield (field.name,)


def _column(batch: pa.RecordBatch, name: Name) -> pa.Array:
    cells = batch[name[0]]
    for key in name[1:]:
        cells = pc.struct_field(cells, [key])
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
