"""Spreadsheets: the tree as one formula, and as a workbook."""
