PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --no-compile --constraint constraints.txt
# On Linux, PyPI's PyTorch brings about 5 GB of CUDA libraries. Without an NVIDIA driver, the demo
# first tries the CPU build from here. `make demo TORCH_INDEX=` leaves that out.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test docs results results-page benchmark gpu

demo: .venv/runnable
	$(BIN)/constellation-sim run quickstart

test: .venv/installed docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/pytest -n auto --maxprocesses 4

docs: .venv/installed
	rm -rf build/manual
	$(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir docs . build/manual
	@echo "The manual is at build/manual/index.html"

results: .venv/installed
	$(BIN)/python -m results.remake $(ARGS)

results-page: .venv/installed
	$(BIN)/python -m results.publish

benchmark: .venv/installed
	$(BIN)/python -m tests.benchmarks.compare $(ROWS)

gpu: .venv/installed
	$(BIN)/python -m tests.benchmarks.gpu

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runnable: pyproject.toml constraints.txt | $(BIN)/pip
	@if [ -n "$(TORCH_INDEX)" ] && [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
		echo "Installing the CPU build of PyTorch from $(TORCH_INDEX)"; \
		$(INSTALL) --no-deps --retries 0 --timeout 10 --index-url "$(TORCH_INDEX)" torch || \
			echo "That failed, so PyTorch will come from pip's usual index."; \
	fi
	$(INSTALL) --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[docs,test]"
	touch .venv/runnable $@
