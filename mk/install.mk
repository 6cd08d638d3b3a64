# Clean installations, and the supported versions; see docs/install.md. Both download packages.

.PHONY: test-install test-versions

test-install: $(VENV)/.with-test-install
	$(PYTHON) -m pytest -q tests/install/clean_environments.py tests/install/other_targets.py

# PYTHONS names interpreters, DEPENDENCIES is `oldest` or `newest`, and TESTS narrows the run. The default is all of each.
test-versions: $(VENV)/.with-test-install
	OPENBLAS_NUM_THREADS=1 $(PYTHON) tools/on_versions.py $(if $(PYTHONS),--python $(PYTHONS)) \
		$(if $(DEPENDENCIES),--dependencies $(DEPENDENCIES)) -- -q -n auto --maxprocesses 8 --dist worksteal $(TESTS)
