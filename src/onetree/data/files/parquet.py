"""One Parquet file or many, as batches with the same types."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from onetree.data.files.cells import Cells, check_names
from onetree.errors import OneTreeError

BATCH_ROWS = 1 << 16
BATCH_CELLS = 1 << 22


class Dataset:
    def __init__(self, paths: Sequence[Path], root: Path | None) -> None:
        self._paths = paths
        self._keys = [_partition(path, root) for path in paths]
        schemas = [_fields(path) for path in paths]
        for path, schema, keys in zip(paths, schemas, self._keys, strict=True):
            if odd := {*schema.names, *keys} ^ {*schemas[0].names, *self._keys[0]}:
                raise OneTreeError(f"Column {min(odd)!r} is in only one of {paths[0]} and {path}.")
        self._schema = pa.unify_schemas(schemas, promote_options="permissive")
        self.folder_names = [name for name in self._keys[0] if name not in self._schema.names]
        self.names = self._schema.names + self.folder_names

    def folder_values(self, name: str) -> list[str]:
        return [keys[name] for keys in self._keys]

    def read(self, names: Sequence[str]) -> Iterator[Cells]:
        schema = pa.schema([self._schema.field(name) for name in names if name not in self.folder_names])
        size, number = max(1, min(BATCH_ROWS, BATCH_CELLS // max(1, len(names)))), 1
        for path, keys in zip(self._paths, self._keys, strict=True):
            # Without a buffer size, Arrow reads a whole row group at once, however large it is.
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
                for batch in file.iter_batches(size, columns=schema.names, use_threads=False):
                    columns = {field.name: batch[field.name].cast(field.type) for field in schema}
                    columns |= {name: pa.repeat(keys[name], len(batch)) for name in self.folder_names}
                    table = pa.table(columns).select(names)
                    table.validate(full=True)
                    yield Cells(table, np.arange(number, number + len(batch)))
                    number += len(batch)
        if number == 1:
            types = [schema.field(name).type if name in schema.names else pa.string() for name in names]
            yield Cells(pa.schema(zip(names, types, strict=True)).empty_table(), np.arange(0))


def _fields(path: Path) -> pa.Schema:
    with pq.ParquetFile(path) as file:
        fields = [field.with_nullable(True) for field in file.schema_arrow]
    check_names([field.name for field in fields])
    return pa.schema(field for field in fields if not field.name.startswith(("__index_level_", "__null_dask_index__")))


def _partition(path: Path, root: Path | None) -> dict[str, str]:
    """The columns that folders named like year=2024 stand for."""
    folders = path.relative_to(root).parts[:-1] if root else ()
    pairs = (unquote(folder).split("=", 1) for folder in folders if "=" in folder)
    return {name: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}
