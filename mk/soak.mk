# Training and simulation with ever-changing shapes, which must hold memory flat and the cache within its limit.

MINUTES ?= 20

.PHONY: soak

soak: $(VENV)/.with-test
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m tests.faults.soak --minutes $(MINUTES)
