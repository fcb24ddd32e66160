#!/usr/bin/env bash
# Puts llama.cpp's server and Ollama where the `llamacpp` tests look for them. Needs micromamba.
set -euo pipefail
root="$(cd "$(dirname "$0")/../.." && pwd)"

# Each program gets its own prefix: Ollama's runner crashes in one that it shares with llama.cpp.
install_program() {
  [ -x "$root/.venv-$1/bin/$1" ] ||
    micromamba create --yes --quiet --prefix "$root/.venv-$1" --override-channels --channel conda-forge "$2"
}

install_program llama-server 'llama.cpp=9222=cpu*'
install_program ollama 'ollama=0.24.0=cpu*'
