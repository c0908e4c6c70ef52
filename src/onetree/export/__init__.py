"""A tree as code, a query, a spreadsheet, another library's model, a table or a picture."""

from onetree.export.formats import FORMATS, export

__all__ = ["FORMATS", "export"]
