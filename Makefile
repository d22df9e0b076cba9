# make         builds build/bin/rankcast
# make demo    installs what is missing, builds, and forecasts a small training step
# make test    installs what is missing, builds, and runs the tests
# make test-capture  installs PyTorch (3 GB) in build-torch/, and tests `capture` with it
# make python  installs the Python package and the rankcast command in .venv
# make wheel   builds a self-contained wheel in dist/
# make deb     builds a Debian package in dist/
# make lint    checks format and lints

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
TORCH = torch==2.16.0
TORCH_VENV ?= build-torch

# A new build folder compiles each module as one unit, which is several times faster from clean.
FIRST_FLAGS = -G Ninja -DCMAKE_UNITY_BUILD=ON -DRANKCAST_TESTS=OFF
TEST_FLAGS = -DRANKCAST_TESTS=ON -DRANKCAST_PYTHON=ON
# The readers of users' files, and the server of `exec`.
SANITIZED_TESTS = tests/workload/formats tests/cluster tests/plan/test_plans.py tests/plan/formats \
  tests/compat/nccl/test_exec.py
configure = cmake -S . -B build --log-level=WARNING \
  $(if $(wildcard build/build.ninja),,$(FIRST_FLAGS)) $(1) $(CMAKE_FLAGS) \
  || { echo "If a tool or library is missing, 'tools/setup build' installs it." >&2; exit 1; }

.PHONY: all demo test-build test test-capture sanitize lint plain-wheel python wheel deb clean
.NOTPARALLEL:

all:
	@$(call configure,)
	@cmake --build build -j $(JOBS)

demo:
	@tools/setup build
	@$(MAKE) --no-print-directory all
	@examples/demo/run

test-build:
	@tools/setup test
	@$(call configure,$(TEST_FLAGS))
	@cmake --build build -j $(JOBS)

test: test-build
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error
	.venv/bin/pytest -q -n $(JOBS)

# Python compiles only the modules that are used, which is quicker than pip's compiling all.
test-capture: test-build
	test -x $(TORCH_VENV)/bin/pip || .venv/bin/python -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --no-cache-dir $(TORCH) numpy
	RANKCAST_TORCH_PYTHON=$(abspath $(TORCH_VENV))/bin/python .venv/bin/pytest -q -n $(JOBS) \
	  --dist loadgroup tests/compat/capture/test_pytorch.py

sanitize:
	@tools/setup sanitize
	cmake --preset sanitize --log-level=WARNING
	cmake --build --preset sanitize -j $(JOBS)
	ctest --preset sanitize -j $(JOBS)
	RANKCAST_BIN=build-sanitize/bin/rankcast .venv/bin/pytest -q -n $(JOBS) $(SANITIZED_TESTS)
	fuzz/run build-sanitize

lint:
	@tools/setup lint
	@$(call configure,$(TEST_FLAGS))
	tools/lint

plain-wheel:
	@tools/setup python
	@$(call configure,-DRANKCAST_PYTHON=ON)
	@cmake --build build -j $(JOBS)
	@tools/make_wheel

python: plain-wheel
	.venv/bin/pip uninstall --quiet --yes rankcast 2>/dev/null
	.venv/bin/pip install --quiet --disable-pip-version-check "$$(ls build/wheel/*.whl)[analysis]"

wheel: plain-wheel
	rm -f dist/rankcast-*.whl
	PATH="$$PWD/.venv/bin:$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl

deb:
	@tools/setup build
	@$(MAKE) --no-print-directory all
	cpack --config build/CPackConfig.cmake

clean:
	rm -rf build build-* dist
