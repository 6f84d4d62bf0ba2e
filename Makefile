PYTHON ?= python3
BIN := .venv/bin
ENVIRONMENTS := .venv/clients .venv/langgraph-0.4/installed .venv/langgraph-1.0/installed \
	.venv/crewai/installed .venv/google-adk/installed
PYTEST := $(BIN)/pytest --dist worksteal
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install environments demo images test test-rest test-crewai test-google-adk test-models bench bench-audit \
	bench-cases bench-examples bench-frameworks bench-guard bench-memory bench-mutants bench-report \
	bench-self-kills bench-trust bench-unruly sample lint lock lock-clients

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --no-compile -r requirements.lock -e .
	@# On all cores, where pip would take one. Like pip, it passes over what does not compile.
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib drillkit tests/support || true
	touch $@

demo: install
	$(BIN)/drillkit demo

images: install
	containers/build

test: install
	$(PYTEST) -n 2 -m quick --ignore tests/clients

# Drills also wait, so there is one more worker than two cores could keep busy.
test-rest: environments
	$(PYTEST) -n 3 -m "not quick" --durations 20

environments: install $(ENVIRONMENTS)

# These SDKs are large, so `make test` does without them.
.venv/clients: tests/data/clients.txt | .venv/installed
	$(BIN)/python -m pip install --quiet --no-deps --no-compile -r $<
	@# A target writes no bytecode, so each start would compile what it imports. No target imports these.
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/(kubernetes|onnxruntime|twilio)/' .venv/lib || true
	touch $@

.venv/langgraph-%/installed: tests/data/older/langgraph-%.txt | .venv/installed
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D)/bin/python install --quiet --no-deps -r $<
	touch $@

test-crewai: install .venv/crewai/installed
	$(PYTEST) -n 2 -k crewai tests/drills

test-google-adk: install .venv/google-adk/installed
	$(PYTEST) -n 2 -k "google_adk or google-adk" tests/drills

# These frameworks need other versions of libraries that the rest share.
.venv/%/installed: tests/data/frameworks/%.txt | .venv/installed
	$(PYTHON) -m venv --without-pip $(@D)
	$(BIN)/python -m pip --python $(@D)/bin/python install --quiet --no-deps -r $<
	touch $@

# Swaps between real chat and embedding models. The first run puts about 3 GB into .models/.
test-models: install .models/SmolLM2-135M-Instruct.gguf .models/SmolLM2-360M-Instruct.gguf \
		$(if $(shell command -v llama-server),,.models/llama/bin/llama-server)
	$(BIN)/pytest -rP tests/real_models/drill_swap.py tests/real_models/drill_retrieval.py

.models/%.gguf: tests/real_models/convert.py .models/venv/installed
	.models/venv/bin/python $< HuggingFaceTB/$* $@

.models/venv/installed: tests/real_models/requirements.txt
	$(PYTHON) -m venv .models/venv
	.models/venv/bin/python -m pip install --quiet -r $<
	touch $@

.models/llama/bin/llama-server:
	@command -v micromamba >/dev/null || { echo "Put llama.cpp's llama-server on PATH," \
		"or install micromamba, which then fetches it from conda-forge."; exit 2; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.models/llama \
		--override-channels -c conda-forge 'llama.cpp=*=cpu*'

bench: install
	$(BIN)/python benchmarks/speed.py

bench-memory: install
	$(BIN)/python benchmarks/memory.py

bench-audit: install
	$(BIN)/python benchmarks/audit.py

bench-guard: install
	$(BIN)/python benchmarks/guard.py

bench-report: install
	$(BIN)/python benchmarks/report.py

bench-trust: install
	$(BIN)/python benchmarks/trust.py

bench-cases: install
	$(BIN)/python benchmarks/cases.py

# These three run tests at full length: every point, every hash seed, and 50 kills of drillkit.
bench-examples: environments
	SWEEP=1 $(PYTEST) -n 2 tests/drills/test_examples.py tests/drills/test_guard_pairs.py

bench-frameworks: environments
	SWEEP=1 $(PYTEST) -n 2 tests/drills/test_frameworks.py

bench-self-kills: install
	SWEEP=1 $(PYTEST) -n 2 tests/system/test_continuing.py -k seeded_moments

bench-mutants: install
	$(BIN)/python benchmarks/mutants.py

bench-unruly: install
	$(BIN)/python benchmarks/unruly.py

# The report that the README shows. Needs Chromium.
sample: install
	out=$$(mktemp -d) && mkdir -p reports/sample && \
	{ $(BIN)/drillkit run scenarios/refunds/faulty.yaml --seed 7 --out "$$out"; [ $$? = 1 ]; } && \
	sed 's|$(CURDIR)/||' "$$out/report.html" >reports/sample/report.html && rm -r "$$out"
	chromium --headless --no-sandbox --hide-scrollbars --window-size=1104,1130 \
		--host-resolver-rules='MAP * ~NOTFOUND' --screenshot=reports/sample/report.png \
		reports/sample/report.html

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.lock
	for series in 0.4 1.0; do \
		printf '%s\n' "langgraph==$$series.*" langgraph-checkpoint-sqlite | \
		uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate - \
			-o tests/data/older/langgraph-$$series.txt; \
	done
	for name in crewai google-adk; do \
		echo $$name | uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate - \
			-o tests/data/frameworks/$$name.txt; \
	done
	$(MAKE) lock-clients

lock-clients:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		tests/data/clients.in -c requirements.lock -o tests/data/clients.txt
