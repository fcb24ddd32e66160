"""Thinking and system turns on the engines that render a chat template. Each template imitates a family's structure."""

from dataclasses import dataclass

import pytest
from tests.support.generation import sample
from tests.support.model_server import ScriptedServer

from reckon.errors import InvalidRequestError, UnsupportedError
from reckon_generation.prompting import Prompter
from reckon_methods.generation import GenerationRequest, Message, Segment


@dataclass
class MockTemplate:
    header: str = ""
    # Where given, replaces `header` when thinking is disabled.
    skipping_header: str | None = None
    history_header: str = ""
    system_text: str = ""
    max_system_turns: int = 9

    def render(self, turns, skip_thinking):
        if sum(role == "system" for role, _ in turns) > self.max_system_turns:
            raise InvalidRequestError("too many system turns")
        text = "".join(
            f"<|start|>{role}{self.history_header if role == 'assistant' else ''}{content}<|end|>"
            for role, content in turns
        )
        header = self.skipping_header if skip_thinking and self.skipping_header is not None else self.header
        return f"{self.system_text}{text}<|start|>assistant{header}"


class MockPrompter(Prompter):
    """Has a token for each character, and for each of `added_tokens`."""

    def __init__(self, template, added_tokens=()):
        self._mock_template, self._added_tokens = template, list(added_tokens)

    async def encode_chat(self, messages, skip_thinking):
        turns = [(message.role, message.content) for message in messages]
        return await self.encode(self._mock_template.render(turns, skip_thinking))

    async def encode(self, text):
        for index, token in enumerate(self._added_tokens):
            text = text.replace(token, chr(index))
        return list(map(ord, text))

    async def decode(self, token_ids):
        return "".join(map(chr, token_ids)).translate(dict(enumerate(self._added_tokens)))

    def special_tokens(self):
        return self._added_tokens

    async def render_request(self, *turns, **fields):
        request = GenerationRequest(9, tuple(Message(*turn) for turn in turns or [("user", "?")]), **fields)
        return await self.decode(await self.prompt(request, 9999))


EMPTY_THINKING = "<think>\n\n</think>\n\n"
HARMONY = MockTemplate(history_header="<|channel|>final<|message|>")
# By family: the template, the vocabulary, the marker that the template opens, and the header that skips thinking.
FAMILIES = {
    "qwen3": (MockTemplate("", EMPTY_THINKING), (), "", EMPTY_THINKING),
    "smollm3": (MockTemplate("", EMPTY_THINKING, system_text="Use <think> tags."), (), "", EMPTY_THINKING),
    "deepseek_r1": (MockTemplate("<think>\n"), (), "<think>", "<think>\n\n</think>\n\n"),
    "glm_4_7": (MockTemplate("<think>", "</think>", "</think>"), (), "<think>", "</think>"),
    "kimi_k2_thinking": (MockTemplate(history_header="<think></think>"), (), "", "<think></think>"),
    "magistral": (MockTemplate(system_text="Draft in [THINK][/THINK]."), (), "", "[THINK]\n\n[/THINK]\n\n"),
    "gemma_4": (MockTemplate("<|channel>thought\n<channel|>"), (), "", "<|channel>thought\n<channel|>"),
    "nemotron": (MockTemplate(": <think>\n", ": <think></think>"), (), "<think>", ": <think></think>"),
    "exaone_deep": (MockTemplate("<thought>\n"), (), "<thought>", "<thought>\n\n</thought>\n\n"),
    "seed_oss": (MockTemplate(), ("<seed:think>",), "", ""),
    "gpt_oss": (HARMONY, (), "", "<|channel|>final<|message|>"),
}


@pytest.mark.parametrize(("template", "tokens", "marker", "skipping_header"), FAMILIES.values(), ids=FAMILIES)
async def test_thinking_family_is_detected(template, tokens, marker, skipping_header):
    prompter = MockPrompter(template, tokens)
    info = await prompter.describe("", "", 0, "", "")
    assert (info.thinks, info.starts_in_thinking, info.thinking_marker) == (True, bool(marker), marker)
    assert (await prompter.render_request(skip_thinking=True)).endswith(f"<|start|>assistant{skipping_header}")
    assert (await prompter.template()).needs_chat_protocol == (template is HARMONY)


async def test_plain_template_does_not_think():
    prompter = MockPrompter(MockTemplate("\n", history_header="\n", system_text="Think it over."), ["<|end|>"])
    assert not (await prompter.describe("", "", 0, "", "")).thinks
    assert await prompter.render_request(skip_thinking=True) == await prompter.render_request()


async def test_special_thinking_marker_in_a_prefill_stays_a_token():
    prompter = MockPrompter(MockTemplate(), ["[THINK]", "[/THINK]", "<|end|>"])
    assert (await prompter.render_request(reply=(Segment("[/THINK]<|end|>"),))).endswith("[/THINK]<\u200b|end|>")


@pytest.mark.parametrize(
    ("max_system_turns", "expected"), [(1, "systemA\n\nB<|end|><|start|>userC<|end|>"), (0, "userA\n\nB\n\nC<|end|>")]
)
async def test_system_turns_fit_the_template(max_system_turns, expected):
    prompter = MockPrompter(MockTemplate(max_system_turns=max_system_turns))
    prompt = await prompter.render_request(("system", "A"), ("system", "B"), ("user", "C"))
    assert prompt == f"<|start|>{expected}<|start|>assistant"


@dataclass
class TemplateServer(ScriptedServer):
    """A vLLM whose model begins every unconstrained reply with `opening`, and whose markers are special tokens."""

    template: MockTemplate | None = None
    opening: str = ""

    def _render(self, body):
        turns = [(turn["role"], turn["content"]) for turn in body["messages"]]
        return self.template.render(turns, "chat_template_kwargs" in body)

    def _plan(self, call):
        tokens, texts, *ending = super()._plan(call)
        if self.opening and "structured_outputs" not in call.body:
            tokens, texts = [self.opening, *tokens], [self.opening, *texts]
        if call.body.get("skip_special_tokens", True):
            texts = ["" if text in ("<think>", "</think>") else text for text in texts]
        return tokens, texts, *ending


@pytest.mark.parametrize("opening", ["", "<think>"])
async def test_vllm_probes_a_model_whose_template_shows_nothing(stack, connect_engine, opening):
    server = TemplateServer(["hm</think>8<|start|>"], template=MockTemplate(), opening=opening)
    engine = await connect_engine((await stack.enter_async_context(server.running())).url)
    assert (await engine.describe("")).thinks == bool(opening)
    if opening:
        assert (await sample(engine)).text == "<think>hm</think>8"
        await sample(engine, skip_thinking=True)
        assert server.calls[-1].prompt.endswith(EMPTY_THINKING)


@pytest.mark.parametrize("template", [HARMONY, MockTemplate("<vendor:think>")])
async def test_vllm_uses_the_chat_protocol_for_a_template_with_channels(stack, connect_engine, template):
    server = await stack.enter_async_context(TemplateServer(template=template).running())
    info = await (await connect_engine(server.url)).describe("")
    assert (info.engine, info.thinks, info.context_length) == ("chat", True, 2048)
    with pytest.raises(UnsupportedError, match="channels that only the server can parse"):
        await connect_engine(server.url, engine="vllm")
