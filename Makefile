PYTHON ?= python3
BIN = .venv/bin
LOWEST = build/lowest

.PHONY: demo test test-lowest lint docs leaderboard animation pictures peers bench

demo: .venv/installed
	$(BIN)/roadtag evaluate ppo astar potential --games 200 --workers 2

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-lowest: $(LOWEST)/installed
	ROADTAG_CACHE=$(LOWEST)/cache $(LOWEST)/bin/python tests/smoke.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Sphinx warns only about pages that it reads, so every page is read each time.
docs: .venv/installed-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet --doctree-dir build/doctrees \
		docs build/docs

leaderboard: .venv/installed
	$(BIN)/python scripts/write_leaderboard.py

animation: .venv/installed
	$(BIN)/roadtag play ppo astar --map las-companias --seed 1 --size 900x560 --steps 60:130 \
		--out docs/game.gif

pictures: .venv/installed-dev
	$(BIN)/python scripts/draw_tutorial_pictures.py

peers: .peers/installed

bench: .venv/installed-dev peers
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/overheads.py
	$(BIN)/python benchmarks/sensors_match_gamms.py
	$(BIN)/python benchmarks/harness.py
	$(BIN)/python benchmarks/drawing.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/games.py
	$(BIN)/python benchmarks/graphs.py
	$(BIN)/python benchmarks/tactics.py
	$(BIN)/python benchmarks/wide.py
	$(BIN)/python benchmarks/units.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[docs]"
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed .venv/installed-docs

# Each core dependency is at the lowest version that pyproject.toml allows.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable .
	touch $@

.peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	touch $@
