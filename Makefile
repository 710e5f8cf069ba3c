# A thin front to CMake. `build`, `demo`, `test` and `lint` first install what they lack.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PYTHON ?= python3
PYTHON_TOOLS := $(BUILD)/venv/bin
C_FILES = $(shell find core backends frontends tests bench examples -name '*.[ch]' -o -name '*.c[lu]')

MAKEFLAGS += --no-print-directory
.PHONY: build demo test package release-check package-check gpu-check gpu-bundle lint format clean

build:
	@scripts/install-packages build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS) $(if $(TARGETS),--target $(TARGETS))

demo: build
	$(BUILD)/bin/tenon devices
	$(BUILD)/bin/tenon bench examples/spirals.hlo --random 1 --runs 1
	$(BUILD)/bin/embed examples/spirals.hlo

test: $(BUILD)/venv/installed
	@scripts/install-packages test
	@scripts/install-cuda $(PYTHON_TOOLS)/pip $(BUILD)/vendor
	@$(MAKE) build CMAKE_FLAGS="$(CMAKE_FLAGS) -DTENON_BUILD_TESTS=ON"
	@$(MAKE) build BUILD=$(BUILD)/sanitized CMAKE_FLAGS="$(CMAKE_FLAGS) -DTENON_BUILD_TESTS=ON \
	    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DTENON_SANITIZE=address,undefined"
	@$(MAKE) build BUILD=$(BUILD)/threads TARGETS=test-threads CMAKE_FLAGS="$(CMAKE_FLAGS) \
	    -DTENON_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug -DTENON_SANITIZE=thread"
	ctest --test-dir $(BUILD)/threads --output-on-failure --parallel $(JOBS) -R threads
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)
	ctest --test-dir $(BUILD)/sanitized --output-on-failure --parallel $(JOBS)
	TENON_BUILD=$(BUILD)/sanitized $(PYTHON_TOOLS)/pytest -q tests/python/test_command.py \
	    tests/python/test_data*.py tests/python/test_diff.py tests/python/test_gpt2.py
	TENON_BUILD=$(BUILD) $(PYTHON_TOOLS)/pytest -q
	TENON_BUILD=$(BUILD) $(PYTHON_TOOLS)/pytest -q tests/jax
	LD_LIBRARY_PATH=$(abspath $(BUILD))/gpusim PYTHON=$(PYTHON_TOOLS)/python scripts/gpu-check $(BUILD)

package: build
	@scripts/install-packages package
	cpack --config $(BUILD)/CPackConfig.cmake

release-check: $(BUILD)/venv/installed package
	@scripts/install-packages test release
	TENON_BUILD=$(BUILD) $(PYTHON_TOOLS)/pytest -q tests/release --basetemp $(BUILD)/release

package-check:
	@scripts/install-packages build test
	scripts/check-package $(PYTHON)

gpu-check:
	@scripts/gpu-check $(BUILD)

gpu-bundle: build
	@scripts/make-gpu-bundle $(BUILD) gpu-bundle

lint: $(BUILD)/venv/installed
	@scripts/install-packages lint test
	@scripts/install-cuda $(PYTHON_TOOLS)/pip $(BUILD)/vendor
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS) -DTENON_BUILD_TESTS=ON
	@scripts/check-includes
	@$(PYTHON_TOOLS)/clang-format --dry-run -Werror $(C_FILES)
	scripts/run-clang-tidy $(BUILD) $(JOBS)
	$(PYTHON_TOOLS)/ruff check
	$(PYTHON_TOOLS)/ruff format --check
	$(PYTHON_TOOLS)/mypy

format: $(BUILD)/venv/installed
	@$(PYTHON_TOOLS)/clang-format -i $(C_FILES)
	$(PYTHON_TOOLS)/ruff format

$(BUILD)/venv/installed: requirements.txt
	@scripts/install-packages build test
	scripts/make-venv $(BUILD)/venv
	touch $@

clean:
	rm -rf $(BUILD)
