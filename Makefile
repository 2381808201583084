PYTHON ?= python3
# SBX and rejax need dm-tree, which has no wheel for Python 3.15.
PEERS_PYTHON ?= python3.14
# Inside the conda environment, `make VENV=$CONDA_PREFIX <target>` uses it in place of .venv.
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# These hold no results. tests/ and `make smoke` run them.
UNCOMPARED := $(addprefix notebooks/,train.ipynb explore.ipynb tutorial.ipynb)

.PHONY: repro test test-library test-notebooks test-slurm lint lab smoke thesis verify
.PHONY: bench bench-memory bench-interfaces bench-envs bench-wrapper gpu-check docs experiments

repro: $(READY)  ## train what is missing or stale, and redraw what depends on it
	$(BIN)/dvc repro

figure-%: $(READY)  ## redraw one figure from the tracked runs, as in `make figure-4.4`
	$(BIN)/dvc repro --force --single-item figure_$(subst .,_,$*)

retrain-%: $(READY)  ## train a figure's runs again and compare: `make retrain-4.4 ONLY="--seed 0"`
	$(BIN)/python -m thesis_lib retrain $(if $(findstring .,$*),figure_)$(subst .,_,$*) $(ONLY)

test: lint
	$(MAKE) --jobs 2 --output-sync test-library smoke test-notebooks

test-library: $(READY)
	$(BIN)/pytest tests

# Stale results fail `make verify`, and not the tests.
test-notebooks: $(READY)
	PYTHONWARNINGS="ignore:Stale results" \
	$(BIN)/pytest --nbval $(filter-out $(UNCOMPARED),$(wildcard notebooks/*.ipynb))

test-slurm: $(READY)  ## needs Debian's slurmctld, slurmd, slurm-client and munge
	tests/with_slurm.sh $(BIN)/pytest tests/test_slurm.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(READY)  ## the parameter reference
	$(BIN)/thesis-lib parameters > docs/parameters.md

experiments: $(READY)  ## `dvc exp show`, with only the settings and coverages that differ
	$(BIN)/dvc exp show --only-changed --no-pager --precision 3 \
		--drop '^(Created|params.yaml|README.md|methods|(data/runs|notebooks|thesis_lib)(/.*)?)$$'

lab: $(READY)  ## it serves the whole checkout, since notebooks link to docs/ and data/
	$(BIN)/jupyter lab --ServerApp.root_dir=. --LabApp.app_settings_dir=notebooks/settings \
		--LabApp.default_url=/lab/tree/notebooks/start.ipynb

smoke: $(READY)  ## every stage, tiny, in build/profiles/smoke; too short to repay compiling
	THESIS_LIB_EAGER=1 WORKERS=1 $(BIN)/python -m thesis_lib profile smoke --fresh

thesis: $(READY)  ## the appendix's own sizes, in build/profiles/thesis
	$(BIN)/python -m thesis_lib profile thesis $(STAGES)

verify: $(READY)  ## fail if a tracked run or figure is stale or edited, or a policy falls short
	$(BIN)/python -m thesis_lib check --play
	$(BIN)/dvc status --quiet dvc.yaml || { $(BIN)/dvc status dvc.yaml; false; }

bench: $(READY) .venv-peers/.ready  ## all suites, or one: `make bench SUITES=pixels`
	$(BIN)/python benchmarks/compare.py .venv-peers/bin/python $(SUITES)

bench-memory: $(READY)  ## peak megabytes of a 4M-step run, from coordinates and from pixels
	$(BIN)/python benchmarks/measure.py long_run '{"steps": 4000000, "method": "svgg"}'
	$(BIN)/python benchmarks/measure.py long_run '{"steps": 4000000, "method": "droide"}'

bench-interfaces: $(READY)  ## seconds for the import, each call and each notebook
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/calls.py

bench-envs: $(READY)  ## coverage on third-party environments
	$(BIN)/python benchmarks/third_party.py

bench-wrapper: $(READY)  ## Stable-Baselines3's SAC + HER on maze0, with and without our selectors
	$(BIN)/python benchmarks/wrapper.py

gpu-check: $(READY)  ## check CUDA against the CPU, time it beside rejax, and train a stage
	$(BIN)/python benchmarks/gpu.py $(PEERS)

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

.venv-peers/.ready: benchmarks/requirements.txt requirements.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
