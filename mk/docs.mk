# The manual; see CONTRIBUTING.md.

.PHONY: docs test-docs

docs: $(VENV)/.with-docs
	$(PYTHON) -m mkdocs build --strict

# The part of the manual that `make test` leaves out. The bench extra has JAX.
test-docs: $(VENV)/.with-test $(VENV)/.with-test-cuda $(VENV)/.with-bench
	$(PYTHON) -m pytest -q tests/manual/slow_pages.py
