"""Running Python, JavaScript, ONNX, scikit-learn and spreadsheets."""

import io
import json
import math
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from onetree.errors import OneTreeError, require
from onetree.export.checking.jobs import Job, NoRuntime, Results, call, find
from onetree.export.program import Input

NODE_MAIN = """
import { readFileSync } from "node:fs";
import * as tree from "./tree.mjs";

// What JSON lacks travels as {number: "Infinity"} or {whole: "9007199254740993"}.
const revive = (cell) => (cell?.number ? Number(cell.number) : cell?.whole ? BigInt(cell.whole) : cell);
const rows = JSON.parse(readFileSync(0, "utf8")).map((row) => Object.fromEntries(row.map(([k, v]) => [k, revive(v)])));
const results = [tree.predict, tree.leaf, tree.predictProba].map((answer) => answer && rows.map((row) => answer(row)));
console.log(JSON.stringify(results, (_, value) => (typeof value === "bigint" ? { whole: `${value}` } : value)));
"""


def run_python(job: Job, folder: Path) -> Results:
    module: dict[str, Any] = {}
    exec(compile(job.export(), "tree.py", "exec"), module)
    rows = job.rows()
    chances = list(map(module["predict_proba"], rows)) if job.program.has_probabilities else None
    return Results(list(map(module["predict"], rows)), list(map(module["leaf"], rows)), chances)


def run_javascript(job: Job, folder: Path) -> Results:
    def cell(value: Any) -> Any:
        if isinstance(value, float) and math.isinf(value):
            return {"number": json.dumps(value)}
        if isinstance(value, int) and abs(value) >= 2**53:
            return {"whole": str(value)}
        return value.isoformat() if isinstance(value, datetime) else value

    node = find("node")
    (folder / "tree.mjs").write_bytes(job.export().encode())
    (folder / "main.mjs").write_text(NODE_MAIN)
    feed = json.dumps([[[name, cell(value)] for name, value in row.items()] for row in job.rows()])
    output = call([node, "main.mjs"], folder, feed)
    return Results(*json.loads(output, object_hook=lambda big: int(big["whole"]), parse_int=_double))


def _double(digits: str) -> float:
    """JavaScript writes a large double such as 1e20 without a point."""
    return int(digits) if len(digits) < 16 else float(digits)


def run_onnx(job: Job, folder: Path) -> Results:
    from onetree.export.onnx import inputs_of, takes_matrix

    try:
        runtime = require("onnxruntime", "Running the ONNX export")
    except OneTreeError as error:
        raise NoRuntime(str(error)) from None
    session = runtime.InferenceSession(job.export(), providers=["CPUExecutionProvider"])
    feed, missing = {"X": np.ascontiguousarray(job.matrix)}, job.options.get("missing", "")
    if not takes_matrix(job.tree):
        feed = {
            source.name: np.array(
                [missing if value is None else value for value in job.typed(source)],
                object if source.kind == "text" else float,
            )
            for source in inputs_of(job.program)
        }
    answers, *chances, leaves = (output.tolist() for output in session.run(None, feed))
    return Results(answers, leaves, *chances)


def _frame(job: Job) -> Any:
    import pandas as pd

    sources = (Input(j, column) for j, column in enumerate(job.tree.schema))
    return pd.DataFrame({source.name: pd.Series(job.values(source), dtype=object) for source in sources})


def run_sklearn(job: Job, folder: Path) -> Results:
    estimator, frame = job.export(), _frame(job)
    chances = estimator.predict_proba(frame).tolist() if job.tree.has_probabilities else None
    return Results(estimator.predict(frame).tolist(), job.tree.leaf_numbers[estimator.apply(frame)].tolist(), chances)


def run_spreadsheets(jobs: list[Job], folder: Path) -> list[Results]:
    """LibreOffice works out every workbook in one start, and saves it again with the values."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    office, files = find("soffice", "libreoffice"), [f"{number}.xlsx" for number in range(len(jobs))]
    for job, file in zip(jobs, files, strict=True):
        (folder / file).write_bytes(_workbook(job))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    call([office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", *files], folder)
    results = []
    for job, file in zip(jobs, files, strict=True):
        if not (folder / "done" / file).exists():
            raise NoRuntime("LibreOffice did not open the workbook. Is its Calc part installed?")
        book = load_workbook(io.BytesIO((folder / "done" / file).read_bytes()), read_only=True, data_only=True)
        titles, *rows = book["Rows"].iter_rows(max_row=len(job.matrix) + 1, values_only=True)
        start = max(place for place, title in enumerate(titles) if title == "prediction")
        end = titles.index("leaf", start)
        answers = [unescape(row[start]) if isinstance(row[start], str) else row[start] for row in rows]
        answers = ["" if answer is None else answer for answer in answers]
        chances = [list(row[start + 1 : end]) for row in rows] if end > start + 1 else None
        results.append(Results(answers, [row[end] for row in rows] if job.format == "xlsx" else None, chances))
    return results


def _workbook(job: Job) -> bytes:
    if job.format == "xlsx":
        return job.export(rows=_frame(job))
    from onetree.export.excel.sheets import Book, Formula

    titles = [*job.tree.schema.names, "prediction", "leaf"]
    rows = _frame(job).itertuples(index=False)
    book = Book()
    book.add("Rows", titles, ([*row, Formula(job.export(row=n, cells=None)), 0] for n, row in enumerate(rows, 2)))
    return book.content()
