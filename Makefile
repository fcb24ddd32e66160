PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
STUBS ?= libs
GSM8K ?= hf:openai/gsm8k:main:test
QUESTION ?= A library has 38 shelves with 147 books on each. It lends out 1,259 books. How many books are left?

.PHONY: demo demo-train demo-controls install test soak test-vllm test-llamacpp lint protos images dashboards bench constraints

# TQDM_POSITION=-1 makes the download show its progress in a pipe too.
demo: $(VENV)/.local
	@[ -t 2 ] || export TQDM_POSITION=-1; $(BIN)/reckon solve --strategy tools "$(QUESTION)"

demo-train: $(VENV)/.local
	$(BIN)/python -m demo.train runs/demo-train

demo-controls: $(VENV)/.local
	$(BIN)/python -m demo.train runs/demo-train --controls

install: $(VENV)/.local

# One thread each, since torch's threads spin while they wait for a core.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

soak: $(VENV)/.dev
	$(BIN)/python -m pytest -m soak --capture no tests/load

test-vllm: $(VENV)/.dev
	PYTHON=$(PYTHON) BIN=$(BIN) tests/vllm/run.sh

# Once the servers are installed, `make test` includes these tests too.
test-llamacpp: $(VENV)/.dev
	tests/llamacpp/install.sh
	$(BIN)/python -m pytest -m llamacpp tests/llamacpp

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	$(BIN)/lint-imports

protos:
	PATH="$(abspath $(BIN)):$$PATH" python -m grpc_tools.protoc --proto_path=protos \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) --mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) \
		protos/reckon/v1/*.proto

images:
	k8s/images/build.sh

dashboards: $(VENV)/.dev
	$(BIN)/python -m k8s.monitoring.dashboards

# Each writes its figures into docs/benchmarks.md.
bench: $(VENV)/.dev
	for name in peers.throughput overhead fairness wide fairness sandbox grading prm training planner_sums; do \
		$(BIN)/python -m bench.$$name || exit; done
	$(BIN)/python -m bench.engine $(GSM8K)
	$(BIN)/python -m bench.peers.answers $(GSM8K)

# Pins what is installed now. torch loses its build tag, so that each machine gets the build that suits it.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# Without a GPU, torch's CPU build saves gigabytes. It is looked for where pip usually looks, then at PyTorch's own
# index. If neither has it, the next rule installs the usual build.
CPU_TORCH = $(PIP) --no-deps $(shell grep '^torch==' constraints.txt)+cpu
$(VENV)/.torch: constraints.txt
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV); this takes a few minutes."
	@{ nvidia-smi || $(CPU_TORCH) || $(CPU_TORCH) --retries 1 --index-url https://download.pytorch.org/whl/cpu; } \
		>/dev/null 2>&1 || true
	@touch $@

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: $(VENV)/.torch pyproject.toml
	$(PIP) --editable '.[$*]'
	@touch $@
