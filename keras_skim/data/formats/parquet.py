"""Parquet files as tables, with the class names that Hugging Face stores in them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from keras_skim.data.files import ByteFile
from keras_skim.data.formats.records import Schema
from keras_skim.data.limits import (
    CELL_BYTES,
    FREE_ARCHIVE_BYTES,
    allowance,
    check_expansion,
    check_shape,
)
from keras_skim.data.tables.table import Table
from keras_skim.errors import SkimError

_BATCH_ROWS = 256
_TABLE_BYTES = 4_000_000


def parquet_tables(file: ByteFile) -> Iterator[Table]:
    """Yield a file's rows, a few megabytes at a time."""
    import pyarrow
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file.rewound(), buffer_size=1 << 20, pre_buffer=False)
        yield from _tables(parquet, file)
    except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise SkimError(
            f"{file.name} is a damaged Parquet file ({str(error)[:100]}). Copy or save it again."
        ) from error


def _tables(parquet: Any, file: ByteFile) -> Iterator[Table]:
    metadata, name = parquet.metadata, file.name
    check_shape(name, metadata.num_columns)
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    pages = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_expansion(name, file.size, pages, FREE_ARCHIVE_BYTES)
    check_expansion(name, file.size, CELL_BYTES * sum(chunk.num_values for chunk in chunks))
    classes, schema = _class_names(parquet.schema_arrow.metadata or {}), Schema(name)
    records: list[dict[str, Any]] = []
    rows = unpacked = held = 0
    # Every row may repeat one value that is as large as its whole row group.
    largest = max((group.total_byte_size for group in groups), default=0)
    step = min(_BATCH_ROWS, 1 + allowance(file.size) // (largest or 1))
    for batch in parquet.iter_batches(step, use_threads=False):
        size = sum(_decoded(column).get_total_buffer_size() for column in batch.columns)
        check_expansion(name, file.size, unpacked := unpacked + size)
        records += batch.to_pylist()
        rows, held = rows + len(batch), held + size + CELL_BYTES * len(batch) * batch.num_columns
        if held > _TABLE_BYTES or rows == metadata.num_rows:
            for record in records:
                record |= {key: _named(record.get(key), names) for key, names in classes.items()}
            table = schema.table(records, "Parquet")
            label_names = tuple(classes) or table.label_names
            yield replace(table, label_names=label_names, done=rows / metadata.num_rows)
            records, held = [], 0
    if not rows:
        yield Table(name, "Parquet", parquet.schema_arrow.names, [], len(parquet.schema_arrow))


def _decoded(column: Any) -> Any:
    """Give each row of a categorical column its own copy of its value."""
    return column.dictionary_decode() if hasattr(column, "dictionary_decode") else column


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Return the names of each `ClassLabel` column, or of a column that holds lists of them."""
    try:
        features = dict(json.loads(metadata[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}
    classes = {}
    for key, feature in features.items():
        match feature:
            case {"names": list(names)} | {"feature": {"names": list(names)}}:
                classes[key] = names
            case [{"names": list(names)}]:
                classes[key] = names
    return classes


def _named(value: Any, names: list[str]) -> Any:
    """Name a class. Hugging Face hides a label as -1."""
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if not isinstance(value, int) or value >= len(names):
        return value
    return names[value] if value >= 0 else None
