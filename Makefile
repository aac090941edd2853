# Only bootstraps tox; tox.ini defines the work.
PYTHON ?= python3
TOX := .venv/bin/tox

.PHONY: check test
check: $(TOX)
	$(TOX) -q run -e check

test: $(TOX)
	$(TOX) -q run -e lint,t5,harness

$(TOX): constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt tox
	touch $@
