# Random programs and hostile input, for longer than `make test` has; see CONTRIBUTING.md.

.PHONY: stress fuzz

STRESS_MINUTES ?= 30
STRESS_KERNELS ?= 5000
# How many times the examples of `make test`, with new seeds.
FUZZ_SCALE ?= 8

stress: fuzz
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m tests.stress --minutes $(STRESS_MINUTES) --kernels $(STRESS_KERNELS)

fuzz: $(VENV)/.with-test
	OPENBLAS_NUM_THREADS=1 NPX_CHECK_BOUNDS=1 NPX_FUZZ_SCALE=$(FUZZ_SCALE) $(PYTHON) -m pytest -q \
		tests/stress/test_fuzz_files.py tests/stress/test_fuzz_strings.py tests/stress/test_hostile_arguments.py
