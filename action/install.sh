#!/usr/bin/env bash
# Installs this checkout of caughtby in an environment of its own, made from the project's Python.
set -euo pipefail

if [[ -n ${CAUGHTBY_PYTHON:-} ]]; then
    python=$CAUGHTBY_PYTHON
elif [[ -n ${VIRTUAL_ENV:-} ]]; then
    python=$VIRTUAL_ENV/bin/python
elif [[ -x .venv/bin/python ]]; then
    python=.venv/bin/python
else
    python=python
fi
if ! python=$(type -P -- "$python"); then
    echo "::error title=caughtby::Found no Python. Set it up in an earlier step, and check the 'python' input."
    exit 2
fi
# Links are not followed, as that would lead out of a virtual environment.
[[ $python == /* ]] || python=$PWD/$python

venv=$(mktemp -d "$RUNNER_TEMP/caughtby.XXXXXX")
# With -I, the project's own modules cannot stand in for venv or pip.
"$python" -I -m venv "$venv"
"$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
    --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

{
    echo "command=$venv/bin/caughtby"
    echo "python=$python"
    echo "cache=$(pwd -P)/.caughtby" # actions/cache refuses a path with . or .. inside it
} >>"$GITHUB_OUTPUT"
