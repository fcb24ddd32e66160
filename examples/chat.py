"""Stream the reasoning and then the reply, with OpenAI's client. Start `reckon serve --http-port 8080` first."""

import os

from openai import OpenAI

with OpenAI(base_url="http://localhost:8080/v1", api_key=os.environ.get("RECKON_TOKEN", "none")) as client:
    messages = [{"role": "user", "content": "What is 12.5% of 90?"}]
    for chunk in client.chat.completions.create(model="reckon/vote", messages=messages, stream=True):
        delta = chunk.choices[0].delta
        print(getattr(delta, "reasoning_content", ""), end="", flush=True)
        if delta.content:
            print(f"\nReply: {delta.content}")
