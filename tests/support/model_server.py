"""A model server that says what a test tells it to, as vLLM or as a chat-only server.

tests/vllm runs the same contract tests against this and against a real vLLM, which keeps it true.
"""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from aiohttp import web

END = "<|im_end|>"
# Like Qwen's, this vocabulary has tokens that run past a closing fence.
_TOKEN = re.compile(r"<\|\w+\|>|</?think>|```\n+|```|\n+| ?\w+|.", re.DOTALL)
METRICS = {
    **dict.fromkeys(("num_requests_running", "num_requests_waiting", "kv_cache_usage_perc"), "gauge"),
    **dict.fromkeys(("prefix_cache_queries_total", "prefix_cache_hits_total", "num_preemptions_total"), "counter"),
}


def split(text):
    return _TOKEN.findall(text)


@dataclass
class Call:
    """One request for text. `prompt` is everything that the model would read."""

    prompt: str
    body: dict
    tokens_sent: int = 0
    prompt_tokens: int = 0
    hung_up: bool = False
    # The folders of the adapter and of the swapped-in checkpoint that would write the reply.
    adapter: Path | None = None
    checkpoint: Path | None = None


@dataclass
class ScriptedServer:
    """`script` is a list of replies, whose last one repeats, or a function from a Call to a reply."""

    script: object = ("It is \\boxed{42}.",)
    flavour: str = "vllm"
    models: tuple = ("scripted",)
    context_length: int = 2048
    delay: float = 0.0
    # Where given, no reply begins until it is set.
    gate: asyncio.Event | None = None
    # True for a template that can turn thinking off, and "always" for one that opens it in every prompt.
    thinks: bool | str = False
    ignores: tuple = ()
    reasoning_field: str | None = None
    # Whether a chat call gives the `n` samples that it asks for. "unnumbered" gives them all index 0.
    takes_n: bool | str = False
    # Each is used up by one request: a (status, message) pair, "drop", "garbage" or "hang".
    faults: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    vocabulary: dict = field(default_factory=dict)
    url: str = ""
    # vLLM's routes for changing weights: whether it has them, what they have done, and their state.
    mutable: bool = True
    orders: list = field(default_factory=list)
    adapters: dict = field(default_factory=dict)
    checkpoint: Path | None = None
    weight_version: str = "default"
    paused: bool = False
    # What the model-identity probe sees: a name for the weights, or a function from a Call to a reply.
    weights: object = "original"
    probe_calls: list = field(default_factory=list)
    root: str | None = None

    @asynccontextmanager
    async def running(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.get("/v1/models", self._models), web.post("/v1/chat/completions", self._chat)])
        if self.flavour == "vllm":
            app.router.add_post("/tokenize", self._tokenize)
            app.router.add_post("/detokenize", self._detokenize)
            app.router.add_post("/v1/completions", self._completions)
            app.router.add_get("/metrics", self._metrics)
        if self.flavour == "vllm" and self.mutable:
            app.router.add_post("/v1/{order:(un)?load_lora_adapter}", self._change_adapters)
            app.router.add_post("/{order:pause|resume|collective_rpc|update_weight_version}", self._change_weights)
            app.router.add_get("/weight_info", self._weight_info)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        try:
            yield self
        finally:
            await runner.cleanup()

    def restart(self):
        self.adapters, self.checkpoint, self.weight_version, self.paused = {}, None, "default", False

    def encode(self, text):
        return [self.vocabulary.setdefault(token, len(self.vocabulary)) for token in split(text)]

    def decode(self, token_ids):
        tokens = list(self.vocabulary)
        return "".join(tokens[token_id] for token_id in token_ids)

    def _render(self, body):
        turns = "".join(f"<|im_start|>{turn['role']}\n{turn['content']}{END}\n" for turn in body["messages"])
        skips = self.thinks and body.get("chat_template_kwargs", {}).get("enable_thinking") is False
        opening = "<think>\n" if self.thinks == "always" else "<think>\n\n</think>\n\n" * skips
        return turns + "<|im_start|>assistant\n" + opening

    async def _models(self, request):
        extra = {"owned_by": "vllm", "max_model_len": self.context_length} if self.flavour == "vllm" else {}
        extra |= {"root": self.root} if self.root else {}
        adapters = [{"id": name, "owned_by": "vllm", "parent": self.models[0]} for name in self.adapters]
        return web.json_response({"data": [{"id": name, **extra} for name in self.models] + adapters})

    async def _change_adapters(self, request):
        body = await request.json()
        name = body["lora_name"]
        self.orders.append(request.match_info["order"])
        if "lora_path" not in body:
            return web.Response(text="Success") if self.adapters.pop(name, None) else _refusal(404, "cannot be found")
        if name in self.adapters:
            return _refusal(400, f"The lora adapter '{name}' has already been loaded.")
        if json.loads(Path(body["lora_path"], "adapter_config.json").read_text()).get("r", 8) > 16:
            return _refusal(500, "LoRA rank is greater than max_lora_rank 16.")
        self.adapters[name] = Path(body["lora_path"])
        return web.Response(text="Success")

    async def _change_weights(self, request):
        body, order = await request.json(), request.match_info["order"]
        self.orders.append(order)
        if order == "update_weight_version":
            self.weight_version = body["new_version"]
        elif order == "collective_rpc":
            path = body["kwargs"]["weights_path"]
            await asyncio.sleep(self.delay)
            if not self.paused or not (path in self.models or list(Path(path).glob("*.safetensors"))):
                return _refusal(500, "Cannot find any model weights")
            self.checkpoint = None if path in self.models else Path(path)
        else:
            self.paused = order == "pause"
        return web.Response()

    async def _metrics(self, request):
        value = {"gauge": 1, "counter": len(self.calls)}
        lines = (
            f'# TYPE vllm:{name} {kind}\nvllm:{name}{{engine="0"}} {value[kind]}\n' for name, kind in METRICS.items()
        )
        return web.Response(text="".join(lines))

    async def _weight_info(self, request):
        return web.json_response({"weight_version": self.weight_version})

    async def _tokenize(self, request):
        body = await request.json()
        return web.json_response({"tokens": self.encode(self._render(body) if "messages" in body else body["prompt"])})

    async def _detokenize(self, request):
        return web.json_response({"prompt": self.decode((await request.json())["tokens"])})

    async def _body(self, request):
        body = await request.json()
        if not self._is_identity_probe(body):
            self.headers.append(request.headers)
        return {name: value for name, value in body.items() if name not in self.ignores}

    def _is_identity_probe(self, body):
        prompt = self.decode(body["prompt"]) if "prompt" in body else body["messages"][-1]["content"]
        return "Quick check: " in prompt

    def _plan(self, call):
        """The tokens to send, the text that goes with each, the finish reason and the stop string."""
        body = call.body
        if choices := body.get("structured_outputs", {}).get("choice"):
            reply = choices[0] if _is_probe(body) else self._reply(call)
            reply = reply if reply in choices else choices[0]
        elif pattern := body.get("structured_outputs", {}).get("regex"):
            reply = self._reply(call)
            if not re.fullmatch(pattern, reply):
                reply = pattern[1] * int(re.search(r"\{(\d+)\}$", pattern)[1])
        else:
            reply = "Anything." if _is_probe(body) else self._reply(call)
        tokens, text = [], ""
        for token in [*split(reply), END][: body.get("max_tokens", body.get("max_completion_tokens"))]:
            tokens.append(token)
            if token == END:
                return tokens, [*tokens[:-1], ""], "stop", None
            text += token
            if found := [stop for stop in body.get("stop") or () if stop in text]:
                stop = min(found, key=text.index)
                text = text[: text.index(stop) + len(stop) * bool(body.get("include_stop_str_in_output"))]
                starts = [sum(map(len, tokens[:index])) for index in range(len(tokens))]
                return (
                    tokens,
                    [text[at : at + len(each)] for at, each in zip(starts, tokens, strict=True)],
                    "stop",
                    stop,
                )
        return tokens, tokens, "length", None

    def _reply(self, call):
        if self._is_identity_probe(call.body):
            self.probe_calls.append(call)
            return self.weights(call) if callable(self.weights) else f"Weights {self.weights}."
        self.calls.append(call)
        if callable(self.script):
            return self.script(call)
        return self.script[min(len(self.calls), len(self.script)) - 1]

    async def _completions(self, request):
        body = await self._body(request)
        call = Call(self.decode(body["prompt"]), body, prompt_tokens=len(body["prompt"]))
        if body["model"] not in (*self.models, *self.adapters):
            return _refusal(404, f"The model `{body['model']}` does not exist.")
        call.adapter, call.checkpoint = self.adapters.get(body["model"]), self.checkpoint

        def events():
            tokens, texts, finish, stop = self._plan(call)
            for index, (token, text) in enumerate(zip(tokens, texts, strict=True)):
                last = index == len(tokens) - 1
                if token == END and body.get("skip_special_tokens") is False:
                    text = END
                choice = {
                    "text": text,
                    "finish_reason": finish if last else None,
                    "stop_reason": stop if last else None,
                }
                if body.get("return_token_ids"):
                    choice["token_ids"] = [self.vocabulary.setdefault(token, len(self.vocabulary))]
                if body.get("logprobs") is not None:
                    choice["logprobs"] = {"token_logprobs": [-0.25], "top_logprobs": [{token: -0.25, "?": -2.0}]}
                call.tokens_sent += 1
                yield {"choices": [choice]}
            yield {"choices": [], "usage": {}}  # as with --enable-force-include-usage

        return await self._stream(request, call, events)

    async def _chat(self, request):
        body = await self._body(request)
        call = Call(self._render(body), body, prompt_tokens=len(split(self._render(body))))
        if body["model"] not in (*self.models, *self.adapters):
            return _refusal(404, f"The model `{body['model']}` does not exist.")
        if call.prompt_tokens + body.get("max_tokens", 1) > self.context_length:
            return _refusal(400, f"This model's maximum context length is {self.context_length} tokens.")

        def choices(index):
            _, texts, finish, _ = self._plan(call)
            thinking = False
            for text in texts:
                call.tokens_sent += 1
                if self.reasoning_field and text in ("<think>", "</think>"):
                    thinking = text == "<think>"
                else:
                    delta = {"content": None, self.reasoning_field if thinking else "content": text}
                    yield {"index": index, "delta": delta}
            yield {"index": index, "delta": {}, "finish_reason": finish}

        def events():
            indices = range(body.get("n", 1) if self.takes_n else 1)
            for turn in zip_longest(*(choices(index * (self.takes_n is True)) for index in indices)):
                yield from ({"choices": [choice]} for choice in turn if choice)
            if body.get("stream_options") or not body.get("stream"):
                usage = {"prompt_tokens": call.prompt_tokens, "completion_tokens": call.tokens_sent}
                yield {"choices": [], "usage": usage}

        if body.get("stream"):
            return await self._stream(request, call, events)
        *pieces, finish, usage = [event.get("usage") or event["choices"][0] for event in events()]
        message = {"content": "".join(piece["delta"]["content"] for piece in pieces)}
        return web.json_response({"choices": [{**finish, "message": message}], "usage": usage})

    async def _stream(self, request, call, events):
        is_probe = _is_probe(call.body) or self._is_identity_probe(call.body)
        fault = self.faults.pop(0) if self.faults and not is_probe else None
        if isinstance(fault, tuple):
            return _refusal(*fault)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            for index, event in enumerate(events()):
                if fault == "drop" and index == 3:
                    return response
                if self.gate and not is_probe:
                    await self.gate.wait()
                await asyncio.sleep(3600 if fault == "hang" else 0 if is_probe else self.delay)
                await response.write(
                    b"data: <html>\n\n" if fault == "garbage" else f"data: {json.dumps(event)}\n\n".encode()
                )
            await response.write(b"data: [DONE]\n\n")
        except (asyncio.CancelledError, ConnectionError):
            call.hung_up = True
        return response


def _is_probe(body):
    return body.get("stop") == ["three"]


def _refusal(status, message):
    return web.json_response({"error": {"message": message}}, status=status)
