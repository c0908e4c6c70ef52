"""Running SQL in SQLite, DuckDB and PostgreSQL, each in a database made for the purpose."""

import json
import os
import secrets
import shutil
import socket
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from onetree.errors import require
from onetree.export.checking.jobs import Job, NoRuntime, Results, call, find
from onetree.export.sql.dialects import DIALECTS, dialect_key

TYPES = {
    "number": "DOUBLE PRECISION",
    "code": "DOUBLE PRECISION",
    "text": "TEXT",
    "flag": "BOOLEAN",
    "date": "TIMESTAMP",
}


class Postgres:
    """A running server, reached with psql."""

    def __init__(self, programs: Path, port: int, password: str) -> None:
        self._command = [programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", port]
        self._command += ["-U", "onetree", "-d", "postgres"]
        # PGHOSTADDR or PGSERVICE would send the rows to another server.
        self._environment = {key: value for key, value in os.environ.items() if not key.startswith("PG")}
        self._environment |= {"PGPASSWORD": password, "PGCLIENTENCODING": "UTF8"}

    def run(self, script: str) -> str:
        return call(self._command, Path(tempfile.gettempdir()), script, env=self._environment)


def _postgres_programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(find("initdb", *map(str, reversed(debian)))).resolve().parent


@contextmanager
def postgres_server() -> Iterator[Postgres]:
    """A throwaway server on loopback, behind a random password. PostgreSQL refuses to run as root."""
    programs, password = _postgres_programs(), secrets.token_hex(16)
    owner: dict[str, Any] = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        for path in (folder, folder / "password") if owner else ():
            shutil.chown(path, "nobody")
        setup = ["-U", "onetree", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        call([programs / "initdb", "-D", "data", *setup], folder, **owner)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c jit=off"
        control = [programs / "pg_ctl", "-D", "data", "-w"]
        call([*control, "-l", "log", "-o", settings, "start"], folder, **owner)
        try:
            yield Postgres(programs, port, password)
        finally:
            call([*control, "-m", "immediate", "stop"], folder, **owner)


def run_sql(jobs: list[Job], folder: Path, server: Postgres | None = None) -> list[Results]:
    with ExitStack() as stack:
        results = []
        for job in jobs:
            key = dialect_key(job.options.get("dialect", "postgres"))
            if not DIALECTS[key].walks:
                raise NoRuntime(f"{DIALECTS[key].title} cannot be run here. SQLite, DuckDB and PostgreSQL can.")
            if key == "postgres":
                server = server or stack.enter_context(postgres_server())
            results.append(_run(job, key, server))
        return results


def _run(job: Job, key: str, server: Postgres | None) -> Results:
    """The rows go in a table with the export's own column names, and a number to order the answers by."""
    host, inputs, renamed = DIALECTS[key], job.program.inputs, job.options.get("columns") or {}
    called = [renamed.get(source.name, source.name) for source in inputs]
    line = f"line_{secrets.token_hex(4)}"
    columns = [f"{line} INTEGER", *(f"{host.name(n)} {TYPES[s.kind]}" for n, s in zip(called, inputs, strict=True))]
    create = f"CREATE TEMPORARY TABLE checked ({', '.join(columns)})"
    values = [job.typed(source) if source.kind == "text" else job.values(source) for source in inputs]
    for place, source in enumerate(inputs):
        if source.kind == "date":
            values[place] = [moment and str(moment) for moment in values[place]]
    rows = list(zip(range(len(job.matrix)), *values, strict=True))
    if job.options.get("expression"):
        query = f"SELECT {line}, {job.export()} AS prediction FROM checked"
    else:
        query = job.export(table="checked", keys=[line], leaf=True, probabilities=job.tree.has_probabilities)
    if key == "postgres":
        assert server is not None
        found = _in_postgres(server, create, rows, query)
    else:
        found = (_in_sqlite if key == "sqlite" else _in_duckdb)(create, rows, query)
    found.sort(key=lambda row: row[0])
    convert = {"bool": bool, "float": float}.get(job.program.label_type, lambda answer: answer)
    answers = [convert(row[1]) for row in found]
    if job.options.get("expression"):
        return Results(answers)
    end = 2 + len(job.program.classes) * job.tree.has_probabilities
    return Results(answers, [row[end] for row in found], [list(row[2:end]) for row in found] if end > 2 else None)


def _in_sqlite(create: str, rows: list[tuple[Any, ...]], query: str) -> list[Any]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(create)
        database.executemany(f"INSERT INTO checked VALUES ({', '.join('?' * len(rows[0]))})", rows)
        return database.execute(query).fetchall()


def _in_duckdb(create: str, rows: list[tuple[Any, ...]], query: str) -> list[Any]:
    import pyarrow as pa

    with require("duckdb", "Running the DuckDB export").connect() as database:
        database.execute(create)
        database.register("given", pa.table({f"c{i}": column for i, column in enumerate(zip(*rows, strict=True))}))
        database.execute("INSERT INTO checked SELECT * FROM given")
        return database.execute(query).fetchall()


def _in_postgres(server: Postgres, create: str, rows: list[tuple[Any, ...]], query: str) -> list[Any]:
    escapes = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
    lines = ("\t".join("\\N" if value is None else str(value).translate(escapes) for value in row) for row in rows)
    script = [f"{create};", "COPY checked FROM STDIN;", *lines, "\\.", f"SELECT to_json(q) FROM (\n{query}\n) AS q;"]
    return [list(json.loads(line).values()) for line in server.run("\n".join(script)).split("\n") if line]
