"""Starts llama.cpp's server and Ollama on loopback, with one thread each."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

_REPOSITORY = Path(__file__).parents[2]
_START_TIMEOUT_SECONDS = 300


def find_program(name):
    path = shutil.which(name, path=_REPOSITORY / f".venv-{name}" / "bin") or shutil.which(name)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: run make test-llamacpp")
    return path


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_server(command, health_url=None, variables=None):
    """Runs `command` and its children until the context ends, and first waits for `health_url` to answer."""
    environment = os.environ | {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "1"} | (variables or {})
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + _START_TIMEOUT_SECONDS
            while health_url and not _is_healthy(health_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"{command[0]} did not start: {log.read()[-2000:]}")
                time.sleep(0.1)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def fetch_text(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
        return response.read().decode()


def _is_healthy(url):
    try:
        return bool(fetch_text(url))
    except OSError:
        return False


@contextmanager
def run_llamacpp(model_path, *flags, port=None, wait=True):
    """Yields the base URL. Each of the four slots has a context of 512 tokens, unless `flags` say otherwise."""
    port = port or find_free_port()
    command = [find_program("llama-server"), "--model", model_path, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--offline", "--threads", "1", "--parallel", "4", "--ctx-size", "2048", "--metrics", *flags]
    with run_server(command, f"http://127.0.0.1:{port}/health" if wait else None):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def run_ollama(model_path, directory, context_length):
    """Yields the base URL of an Ollama whose only model, `small`, is imported from `model_path`."""
    program, address = find_program("ollama"), f"127.0.0.1:{find_free_port()}"
    variables = {
        "HOME": str(directory),
        "OLLAMA_MODELS": str(directory / "models"),
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(context_length),
    }
    modelfile = directory / "Modelfile"
    modelfile.write_text(f"FROM {model_path}\nPARAMETER num_thread 1\nPARAMETER temperature 0\n")
    with run_server([program, "serve"], f"http://{address}", variables):
        create_command = [program, "create", "small", "--file", modelfile]
        subprocess.run(create_command, env=os.environ | variables, check=True, capture_output=True)
        yield f"http://{address}/v1"
