"""Running C, Java, Go and Rust, each under a small main program.

A main program reads the row count and then a token per value: "-" for missing text, "x" and hexadecimal for text, or
the bits of a double as an integer. It writes a line per row: the leaf, the answer and the probabilities, likewise.
"""

import os
import struct
from pathlib import Path
from typing import Any

from onetree.export.checking.jobs import Job, Results, call, find
from onetree.export.flat import FIRST_CODE
from onetree.export.languages import c, go, rust

C_MAIN = r"""
#include "tree.c"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double read_number(void) {
    int64_t bits; double value;
    if (scanf("%" SCNd64, &bits) != 1) exit(1);
    memcpy(&value, &bits, 8);
    return value;
}
char *read_text(void) {
    char mark, *text = NULL; size_t size = 0; int c;
    if (scanf(" %c", &mark) != 1) exit(1);
    if (mark == '-') return NULL;
    do {
        char digits[3] = {0};
        if ((c = getchar()) != '\n') { digits[0] = (char)c; digits[1] = (char)getchar(); }
        text = realloc(text, ++size);
        text[size - 1] = (char)strtol(digits, NULL, 16);
    } while (c != '\n');
    return text;
}
void put_int(int64_t value) { printf(" %" PRId64, value); }
void put_float(double value) { int64_t bits; memcpy(&bits, &value, 8); put_int(bits); }
void put_text(const char *text) { printf(" x"); while (*text) printf("%02x", (unsigned char)*text++); }

int main(void) {
    for (double left = read_number(); left > 0; left--) {
        NAME_row row = {0};
        BODY
        puts("");
    }
    return 0;
}
"""
GO_MAIN = """package main

import ("bufio"; "encoding/hex"; "fmt"; "math"; "os"; tree "check/tree")

var in, out = bufio.NewReader(os.Stdin), bufio.NewWriter(os.Stdout)

func number() float64 { var bits int64; fmt.Fscan(in, &bits); return math.Float64frombits(uint64(bits)) }
func text(missing string) string {
	var token string
	if fmt.Fscan(in, &token); token == "-" { return missing }
	bytes, _ := hex.DecodeString(token[1:])
	return string(bytes)
}
func put(value any) {
	switch v := value.(type) {
	case float64: fmt.Fprint(out, " ", int64(math.Float64bits(v)))
	case string: fmt.Fprintf(out, " x%x", v)
	default: fmt.Fprint(out, " ", v)
	}
}
func main() {
	defer out.Flush()
	for left := number(); left > 0; left-- {
		var row tree.Row
		BODY
		fmt.Fprintln(out)
	}
}
"""
RUST_MAIN = """
#![allow(dead_code)]
mod tree;
use std::io::Read;

fn number(token: &str) -> f64 { f64::from_bits(token.parse::<i64>().unwrap() as u64) }
fn text(token: &str) -> Option<String> {
    let byte = |i| u8::from_str_radix(&token[i..i + 2], 16).unwrap();
    (token != "-").then(|| String::from_utf8((1..token.len()).step_by(2).map(byte).collect()).unwrap())
}
fn put_int<T: std::fmt::Display>(value: T) { print!(" {value}") }
fn put_float(value: f64) { put_int(value.to_bits() as i64) }
fn put_text(value: &str) { print!(" x"); for byte in value.bytes() { print!("{byte:02x}") } }

#[allow(unused_mut)]
fn main() {
    let mut input = String::new();
    std::io::stdin().read_to_string(&mut input).unwrap();
    let mut tokens = input.split_whitespace();
    let mut next = || tokens.next().unwrap();
    for _ in 0..number(next()) as usize {
        BODY
        println!();
    }
}
"""
JAVA_MAIN = """
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.*;

class Main {
    static Scanner in = new Scanner(System.in);
    static StringBuilder out = new StringBuilder();

    static Object next() {
        String token = in.nextLine();
        if (token.equals("-")) return null;
        if (token.charAt(0) != 'x') return Double.longBitsToDouble(Long.parseLong(token));
        byte[] bytes = new byte[token.length() / 2];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) Integer.parseInt(token.substring(2 * i + 1, 2 * i + 3), 16);
        }
        return new String(bytes, StandardCharsets.UTF_8);
    }
    static void put(Object value) {
        if (value instanceof double[]) for (double each : (double[]) value) put(each);
        else if (value instanceof Double) put(Double.doubleToRawLongBits((Double) value));
        else if (value instanceof String) {
            out.append(" x");
            for (byte b : ((String) value).getBytes(StandardCharsets.UTF_8)) out.append(String.format("%02x", b));
        } else out.append(" ").append(value);
    }
    // Before each class's rows come its columns: how many, then each one's name and whether it holds dates.
    public static void main(String[] classes) throws Exception {
        for (String name : classes) {
            Map<String, Boolean> columns = new LinkedHashMap<>();
            for (double left = (Double) next(); left > 0; left--) columns.put((String) next(), (Double) next() > 0);
            Map<String, Method> methods = new TreeMap<>();
            for (Method method : Class.forName(name).getMethods()) methods.put(method.getName(), method);
            methods.keySet().retainAll(Arrays.asList("leaf", "predict", "predictProba"));
            for (double left = (Double) next(); left > 0; left--) {
                Map<String, Object> row = new HashMap<>();
                columns.forEach((column, isDate) -> {
                    Object value = next();
                    if (isDate && !((Double) value).isNaN()) {
                        value = java.time.Instant.EPOCH.plus(Math.round((Double) value * 1e6), MICROS);
                    }
                    row.put(column, value);
                });
                for (Method method : methods.values()) put(method.invoke(null, row));
                out.append("\\n");
            }
        }
        System.out.print(out);
    }
    static final java.time.temporal.ChronoUnit MICROS = java.time.temporal.ChronoUnit.MICROS;
}
"""


def _token(value: Any) -> str:
    if value is None or isinstance(value, str):
        return "-\n" if value is None else f"x{value.encode().hex()}\n"
    return f"{struct.unpack('q', struct.pack('d', value))[0]}\n"


def _feed(job: Job, columns: list[list[Any]] | None = None) -> str:
    columns = columns or [job.typed(source) for source in job.program.inputs]
    return _token(len(job.matrix)) + "".join(_token(value) for row in zip(*columns, strict=True) for value in row)


def _results(job: Job, lines: list[str], held: str | None = None) -> Results:
    def real(token: str) -> float:
        return struct.unpack("d", struct.pack("q", int(token)))[0]

    readers: dict[str, Any] = {
        "text": lambda token: bytes.fromhex(token[1:]).decode(),
        "bool": lambda token: token in ("1", "true"),
        "int": int,
        "float": real,
    }
    rows = [line.split() for line in lines]
    chances = [list(map(real, row[2:])) for row in rows] if job.program.has_probabilities else None
    return Results(
        [readers[held or job.program.label_type](row[1]) for row in rows], [int(r[0]) for r in rows], chances
    )


def _put(job: Job) -> str:
    return "put_" + job.program.label_type.replace("bool", "int")


def run_c(job: Job, folder: Path) -> Results:
    compiler, program = find("cc", "gcc", "clang"), job.program
    name, embedded = job.options.get("name", "tree"), job.options.get("embedded", False)
    body, columns = [], []
    for source, field in zip(program.inputs, c.fields(program), strict=True):
        body.append(f"row.{field} = read_{'text' if source.kind == 'text' and not embedded else 'number'}();")
        codes = job.matrix[:, source.index] + FIRST_CODE
        columns.append([0 if c != c else c for c in codes] if embedded and source.is_category else job.typed(source))
    as_enum = embedded and job.tree.classes is not None
    body.append(f"put_int({name}_leaf(&row)); {'put_int' if as_enum else _put(job)}({name}_predict(&row));")
    if program.has_probabilities:
        body += [f"put_float({name}_predict_proba(&row)[{k}]);" for k in range(len(job.tree.classes or ()))]
    (folder / "tree.c").write_bytes(job.export(header=False).encode())
    (folder / "main.c").write_bytes(C_MAIN.replace("NAME_", f"{name}_").replace("BODY", "\n".join(body)).encode())
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"] * job.strict
    call([compiler, "-std=c99", "-O1", *strict, "main.c", "-o", "main"], folder)
    results = _results(job, call([folder / "main"], folder, _feed(job, columns)).splitlines(), "int" * as_enum)
    return results._replace(answers=[(job.tree.classes or ())[k] for k in results.answers]) if as_enum else results


def run_go(job: Job, folder: Path) -> Results:
    compiler, program = find("go"), job.program
    pairs = zip(program.inputs, go.fields(program), strict=True)
    body = [f"row.{field} = {'text(tree.Missing)' if source.kind == 'text' else 'number()'}" for source, field in pairs]
    body.append("put(tree.Leaf(&row)); put(tree.Predict(&row))")
    body += ["for _, p := range tree.PredictProba(&row) { put(p) }"] * program.has_probabilities
    (folder / "tree").mkdir()
    (folder / "tree" / "tree.go").write_bytes(job.export().encode())
    (folder / "go.mod").write_text("module check\n\ngo 1.18\n")
    (folder / "main.go").write_text(GO_MAIN.replace("BODY", "\n".join(body)))
    call([compiler, "build", "-buildvcs=false", "-o", "main"], folder, env=os.environ | {"GOWORK": "off"})
    return _results(job, call([folder / "main"], folder, _feed(job)).splitlines())


def run_rust(job: Job, folder: Path) -> Results:
    compiler, program = find("rustc"), job.program
    uses = {"text": "v{}.as_deref()", "flag": "Some(v{}).filter(|v| !v.is_nan()).map(|v| v == 1.0)"}
    body = [f"let v{i} = {'text' if s.kind == 'text' else 'number'}(next());" for i, s in enumerate(program.inputs)]
    pairs = enumerate(zip(program.inputs, rust.fields(program), strict=True))
    members = ", ".join(f"{field}: {uses.get(source.kind, 'v{}').format(i)}" for i, (source, field) in pairs)
    body.append(f"let row = tree::Row {{ {members} }}; put_int(tree::leaf(&row)); {_put(job)}(tree::predict(&row));")
    body += ["for p in tree::predict_proba(&row) { put_float(p) }"] * program.has_probabilities
    (folder / "tree.rs").write_bytes(job.export().encode())
    (folder / "main.rs").write_text(RUST_MAIN.replace("BODY", "\n".join(body)))
    call([compiler, "--edition", "2021", *["-Dwarnings"] * job.strict, "main.rs", "-o", "main"], folder)
    return _results(job, call([folder / "main"], folder, _feed(job)).splitlines())


def run_java(jobs: list[Job], folder: Path) -> list[Results]:
    """All the jobs share one start of the compiler and one of the virtual machine."""
    compiler, machine, files, classes, feed = find("javac"), find("java"), [], [], ""
    for number, job in enumerate(jobs):
        name = job.options.get("name", "Tree")
        (folder / str(number)).mkdir()
        files.append(folder / str(number) / f"{name}.java")
        files[-1].write_bytes(job.export(package=f"job{number}").encode())
        classes.append(f"job{number}.{name}")
        inputs = job.program.inputs
        feed += _token(len(inputs)) + "".join(_token(s.name) + _token(s.kind == "date") for s in inputs) + _feed(job)
    (folder / "Main.java").write_text(JAVA_MAIN)
    strict = ["-Xlint:all", "-Werror"] * all(job.strict for job in jobs)
    call([compiler, "-J-XX:TieredStopAtLevel=1", *strict, "-d", ".", "Main.java", *files], folder)
    lines = iter(call([machine, "-XX:TieredStopAtLevel=1", "-cp", ".", "Main", *classes], folder, feed).splitlines())
    return [_results(job, [next(lines) for _ in job.matrix]) for job in jobs]
