PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: app demo desktop install test lint benchmark seed-bridge seed-road

# Each target installs only what it needs into .venv. A file there records that it has.
install: .venv/installed

app: .venv/has-gui
	$(BIN)/crackscout gui

demo: .venv/has-trainer
	$(BIN)/crackscout demo

desktop: .venv/has-gui
	$(BIN)/pip install --quiet pyinstaller
	$(BIN)/pyinstaller --noconfirm packaging/desktop/crackscout.spec

# The tests start hundreds of processes, which need not each compile the source. Two workers already fill two cores.
test: install
	$(BIN)/python -m compileall -q app sync models edge_core
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# mypy reads the types of every library, the trainer's included.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	shellcheck .ci/* packaging/jetson/*.sh

benchmark: .venv/has-base
	$(BIN)/python -m tests.benchmarks.scan_speed

seed-bridge seed-road: seed-%: .venv/has-trainer
	$(BIN)/python -m crackscout_models.recipes.build $* $(DATA)

TORCH := torch==2.14.1 torchvision==0.29.1
.venv/has-base: PACKAGES = --editable .
.venv/has-gui: PACKAGES = --editable ".[gui,heic]"
.venv/has-trainer: PACKAGES = --editable ".[trainer]" $(TORCH)
.venv/installed: PACKAGES = --editable ".[trainer,cluster,gui,heic,dev]" $(TORCH)

.venv/has-base .venv/has-gui .venv/has-trainer .venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PACKAGES)
	touch $@
