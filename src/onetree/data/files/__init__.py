"""Tables in files: the one reader and the one writer that every command uses."""

from onetree.data.files.reading import find_files, format_of, read_batches, read_names, read_table
from onetree.data.files.text import text_encoding
from onetree.data.files.writing import write_batches, write_delimited

__all__ = [
    "find_files",
    "format_of",
    "read_batches",
    "read_names",
    "read_table",
    "text_encoding",
    "write_batches",
    "write_delimited",
]
