"""Error responses keep their real status and cause, whatever their shape."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.chat_server import make_error
from tests.support.generation import sample

from reckon.errors import InvalidRequestError, OverloadedError, ReckonError, UnavailableError, UnsupportedError
from reckon_methods.generation import ContextFullError
from reckon_runtime.server_errors import parse_server_error


def make_tgi_event(message):
    return [{"error": {"message": message, "http_status_code": 422}}]


def make_openrouter_error(status, raw):
    return {"error": {"message": "Provider returned error", "code": status, "metadata": {"raw": raw}}}


@pytest.mark.parametrize(
    ("response", "error", "cause"),
    [
        (make_tgi_event("Input validation error: `inputs` cannot be empty"), InvalidRequestError, "422: Input valid"),
        (make_tgi_event("`inputs` must have less than 1024 tokens. Given: 2000"), ContextFullError, "less than 1024"),
        (make_tgi_event("Model is overloaded"), OverloadedError, "429: Model is overloaded"),
        (make_tgi_event("Request failed during generation: CUDA"), UnavailableError, "CUDA"),
        ([{"error": "Input validation error: bad", "error_type": "validation"}], InvalidRequestError, "422: Input"),
        ([{"error": {"object": "error", "message": "Bad role", "code": 400}}], InvalidRequestError, "400: Bad role"),
        ([{"error": {"message": "Slow down", "code": "429"}}], OverloadedError, "Slow down"),
        ({"object": "error", "message": "Bad role", "code": 400}, InvalidRequestError, "400: Bad role"),
        ((400, make_openrouter_error(400, '{"error": {"message": "Bad role"}}')), InvalidRequestError, "Bad role$"),
        ((429, make_openrouter_error(429, "rate-limited upstream")), OverloadedError, "rate-limited upstream"),
        (
            [make_openrouter_error(502, '{"error": {"code": 400, "message": "maximum context length is 8192"}}')],
            ContextFullError,
            "400: Provider returned error: maximum context length",
        ),
        (make_error(400, "Too long.", code="context_length_exceeded"), ContextFullError, "Too long"),
        (make_error(403, "Country, region, or territory not supported"), UnsupportedError, "403: Country"),
        (make_error(403, "Invalid API key sk-secret-value"), UnsupportedError, "API key; set RECKON_API_KEY$"),
        (make_error(400, "Cannot use sk-secret-value here"), InvalidRequestError, r"Cannot use \[API key\] here"),
        (make_error(402, "Insufficient credits"), UnsupportedError, "Insufficient credits"),
        (make_error(429, "You exceeded your quota", code="insufficient_quota"), UnsupportedError, "quota"),
        (make_error(400, "The prompt was filtered", code="content_filter"), InvalidRequestError, "was filtered"),
    ],
)
async def test_error_has_the_real_status_and_cause(start_chat, response, error, cause):
    engine, _ = await start_chat(response, settings={"api_key": "sk-secret-value"})
    with pytest.raises(error, match=cause):
        await sample(engine)


async def test_azure_deployment_url_names_the_supported_form(connect_engine):
    with pytest.raises(InvalidRequestError, match="openai/v1"):
        await connect_engine("http://127.0.0.1/openai/deployments/mine?api-version=2024-10-21")


FIELD_NAMES = st.sampled_from(["error", "message", "detail", "msg", "loc", "code", "type", "metadata", "raw", "param"])
DOCUMENTS = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda children: st.lists(children, max_size=2) | st.dictionaries(FIELD_NAMES, children, max_size=4),
    max_leaves=8,
)


@given(DOCUMENTS.map(json.dumps) | st.text(), st.none() | st.integers(400, 599))
def test_any_body_becomes_a_one_line_error(body, status):
    error = parse_server_error(body, status).convert("http://127.0.0.1/v1", "RECKON_API_KEY")
    assert isinstance(error, ReckonError | ContextFullError)
    assert "\n" not in str(error)
