# Only bootstraps tox; tox.ini defines the work.
PYTHON ?= python3
TOX := .venv/bin/tox

.PHONY: check test
check: $(TOX)
	$(TOX) -q run -e check -- $(ARGS)

test: $(TOX)
	$(TOX) -q run-parallel --parallel-no-spinner --parallel-live -e lint,t5,harness

$(TOX): constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt tox
	touch $@
