.PHONY: test-scripts

# The scripts in examples/numpy_scripts at their full size and beyond; `make test` runs them small.
test-scripts: $(VENV)/.with-test
	SCRIPT_SCALE=1 $(PYTEST) tests/examples/test_numpy_scripts.py
	SCRIPT_SCALE=2 $(PYTEST) tests/examples/test_numpy_scripts.py -k same_output
