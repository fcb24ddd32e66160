import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reckon.errors import InvalidRequestError
from reckon.v1 import generation_pb2, reasoner_pb2
from reckon_runtime import payloads
from reckon_runtime.payloads import MAX_VALUES, check_json_size, parse_protobuf

PADDING = "x" * MAX_VALUES  # shorter bodies are not scanned
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text('"\\[{,a\n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"\\[{,a'), inner),
)


@pytest.mark.parametrize("item", [[], {}, 0, "", None, '"', "\\"])
def test_json_with_too_many_values_is_rejected(item):
    with pytest.raises(InvalidRequestError, match="200,000 values"):
        check_json_size(json.dumps({"metadata": [item] * MAX_VALUES}).encode())


def test_json_with_too_much_text_is_rejected():
    with pytest.raises(InvalidRequestError, match="16 MiB"):
        check_json_size(json.dumps(["x" * 2**20] * 17).encode())


@given(JSON_VALUES)
def test_json_scan_counts_what_follows_any_value_and_nothing_inside_strings(value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(payloads, "MAX_VALUES", 1000)
        check_json_size(json.dumps([value, '[{,"\\' * 1000]).encode())
        with pytest.raises(InvalidRequestError):
            check_json_size(json.dumps([value, [0] * 1000]).encode())


@pytest.mark.parametrize(
    ("message_class", "data", "cause"),
    [
        (reasoner_pb2.SolveRequest, b"\x0a\x00" * (MAX_VALUES + 1), "values"),
        (generation_pb2.GenerateRequest, b"\x20\x01" * (MAX_VALUES + 1), "values"),
        (generation_pb2.GenerateRequest, b"\x22\x80\x80\xc0\x02" + b"\x01" * 5 * 2**20, "token ids"),
        (reasoner_pb2.SolveRequest, b"\xff" * (MAX_VALUES + 1), "not a valid SolveRequest"),
        (reasoner_pb2.SolveRequest, b"\x0a\x05a", "not a valid SolveRequest"),
    ],
    ids=["empty messages", "unpacked ids", "packed ids", "endless varint", "truncated"],
)
def test_oversized_or_malformed_protobuf_is_rejected(message_class, data, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        parse_protobuf(message_class, data)


def test_protobuf_text_counts_at_any_depth():
    request = reasoner_pb2.SolveRequest(examples=[{"question": "x" * 2**20}] * 17)
    with pytest.raises(InvalidRequestError, match="16 MiB"):
        parse_protobuf(type(request), request.SerializeToString())


@given(st.lists(st.text()), st.lists(st.integers(0, 2**32 - 1)), st.floats(0, 2), st.integers(0, 2**63 - 1))
def test_protobuf_within_the_limits_is_parsed_unchanged(texts, token_ids, temperature, seed):
    reply = [{"text": text, "token_ids": token_ids} for text in [*texts, PADDING]]
    request = generation_pb2.GenerateRequest(reply=reply, temperature=temperature, seed=seed)
    assert parse_protobuf(type(request), request.SerializeToString()) == request


@given(st.binary())
def test_any_protobuf_bytes_are_parsed_or_rejected(suffix):
    data = generation_pb2.GenerateRequest(model=PADDING).SerializeToString() + suffix
    try:
        assert parse_protobuf(generation_pb2.GenerateRequest, data).ByteSize()
    except InvalidRequestError as error:
        assert "GenerateRequest" in str(error) or "limit" in str(error)
