SHELL := bash

# The version in .python-version comes first: on 3.15, the Minari and ONNX Runtime tests are skipped.
PYTHON ?= $(shell for name in python$$(< .python-version) python3.15 python3; do \
	$$name -c '' 2>/dev/null && echo $$name && break; done)
# TORCH=cpu selects torch's CPU build.
TORCH ?=
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python .venv --constraint constraints.txt $(if $(TORCH),--torch-backend $(TORCH))
WITH_PROGRESS := $(BIN)/python scripts/show_build_progress.py
BOX2D := $(if $(shell command -v swig),.venv/with-gym)

.PHONY: train test check setup docs lock
.NOTPARALLEL:

train: .venv/with-core .venv/kernels
	$(BIN)/python -m entrypoints.cli train --backend sim $(ARGS)

test: .venv/with-dev $(BOX2D) .venv/kernels
	$(if $(BOX2D),,@echo "swig is not on PATH, so Box2D is not built and the lander tests are skipped.")
	OMP_NUM_THREADS=1 ORT_DISABLE_TELEMETRY=1 $(BIN)/python -m pytest --numprocesses=2 --dist=loadfile $(ARGS)

check: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/with-all $(BOX2D) .venv/kernels

docs: .venv/with-core
	$(BIN)/python -m scripts.settings_reference > docs/settings.md

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --upgrade --python-version $$(< .python-version) \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file constraints.txt

$(BIN)/uv:
	@sh scripts/check_prerequisites.sh "$(PYTHON)" "$(TORCH)"
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

# uv caches the compiled wheel. Offline comes first, because revalidating against a mirror can discard that wheel.
.venv/pybullet: | $(BIN)/uv
	@$(WITH_PROGRESS) $(INSTALL) --offline pybullet 2>/dev/null || $(WITH_PROGRESS) $(INSTALL) pybullet
	@touch $@

.venv/with-core: pyproject.toml constraints.txt | .venv/pybullet
	$(INSTALL) --editable .
	@touch $@

.venv/with-%: pyproject.toml constraints.txt | .venv/pybullet
	$(INSTALL) --editable ".[$*]"
	@touch $@

# Numba's cache misses changes to the kernels and constants that a kernel imports from other files.
KERNEL_FILES := $(shell grep -rlE --include='*.py' '^(from|import) numba|^@compile_' domain adapters)
.venv/kernels: $(KERNEL_FILES) $(addprefix domain/game/,joints.py legs.py rig.py) | $(BIN)/uv
	@find domain adapters -name '*.nb[ic]' -delete
	@touch $@
