import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reckon_methods.datasets import holds_step_labels, load_examples, read_table, sources, table

ROWS = [{"question": "Two\u2028and two?", "answer": "4"}, {"question": "Café?", "answer": "7"}]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
EXPECTED = [(row["question"], row["answer"]) for row in ROWS]


def pairs(source):
    return [(example.question, example.gold) for example in load_examples(source)]


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("pack", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(LINES).encode()),
        ("a.JSONL", "\r\n\r\n".join("\ufeff" + line for line in LINES).encode()),
        ("a.json", "\n".join(LINES).encode()),
        ("a.json", json.dumps(ROWS, indent=2).encode()),
        ("a.json", json.dumps({"version": 1, "data": ROWS}).encode()),
        ("no-suffix", json.dumps(ROWS).encode()),
        ("a.parquet", parquet(ROWS)),
    ],
    ids=range(7),
)
def test_formats_agree(write, name, content, pack):
    assert pairs(write(gzip.compress(content), name + ".gz") if pack else write(content, name)) == EXPECTED


def test_a_single_row_with_a_list_of_objects_is_not_a_wrapper(write):
    assert pairs(write([{**ROWS[0], "notes": [{"by": "me"}]}])) == EXPECTED[:1]


def test_blank_lines_count(write):
    assert [example.line for example in load_examples(write("\n" + "\n\n".join(LINES)))] == [2, 4]


def test_a_table_is_not_read_again(write, tmp_path):
    read = read_table(write(ROWS))
    (tmp_path / "data.jsonl").unlink()
    assert not holds_step_labels(read)
    assert pairs(read) == EXPECTED


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"question": "q", "answer": 1', "not valid JSON"),
        ("{'question': 'q'}", "not valid JSON"),
        ("[1]", "not a JSON object"),
        ("{}", "'answer' is empty or missing"),
        ('{"question": " ", "answer": 1}', "'question' is empty or missing"),
        ('{"question": NaN, "answer": 1}', "'question' is empty or missing"),
        ('{"question": ["q"], "answer": 1}', "holds a list"),
        ('{"question": "q", "answer": NaN}', "not a usable gold answer"),
        ('{"question": "q", "answer": 1, "answer": 2}', "'answer' twice"),
        ('{"question": "q", "answer": 1, "Answer": 2}', "two columns are named"),
        ('{"question": "\\ud83d", "answer": 1}', "surrogate"),
        pytest.param('{"question": "q", "answer": ' + "9" * 5000 + "}", "too many digits", id="digits"),
        pytest.param("[" * 100_000, "nested too deeply", id="nesting"),
    ],
)
def test_a_bad_line_is_named(write, refusal, line, cause):
    message = refusal(write(f"{LINES[0]}\n{line}\n{LINES[1]}\n"))
    assert message.startswith(", line 2: ")
    assert cause in message


@pytest.mark.parametrize("encode", [parquet, json.dumps])
def test_arrays_and_parquet_name_the_row(write, refusal, encode):
    assert refusal(write(encode([*ROWS, {"question": "q", "answer": None}]), "a")).startswith(", row 3: ")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b" \n", "empty"),
        ("a.json", b"[]", "no rows"),
        ("a.csv", b"question,answer\n", "no rows"),
        ("a.csv", b"sep=;\n", "no header"),
        ("a.csv", "question,answer\ncafé,1".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.csv", "question,answer\nq,1".encode("utf-16"), "not UTF-8"),
        ("a.xlsx", b"PK\x03\x04\xff", "CSV UTF-8"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 99, mtime=0)[:-9], "gzip data is damaged"),
        ("a.parquet", parquet(ROWS)[:-9], "not a readable Parquet file"),
        ("a.parquet", parquet([{"x": 1}]), "no question column among 'x'"),
    ],
    ids=range(10),
)
def test_unusable_files(write, refusal, name, content, cause):
    assert cause in refusal(write(content, name))


def test_unusable_paths(tmp_path, refusal):
    assert "no such file" in refusal(str(tmp_path / "absent.csv"))
    assert "folder" in refusal(str(tmp_path))


def test_the_size_limit_is_on_decompressed_bytes(write, refusal, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    assert "more than the limit" in refusal(write(gzip.compress(b" " * 1001), "a.jsonl.gz"))


def test_the_row_limit(write, refusal, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 1)
    assert "more than the limit" in refusal(write(ROWS))


def test_a_missing_library_is_named(write, refusal, monkeypatch):
    source = write(parquet(ROWS), "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "reckon-llm[eval]" in refusal(source)
