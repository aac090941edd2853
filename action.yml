name: caughtby
description: Run mutation tests on the lines that a pull request changes, and publish the summary.

inputs:
  fail-under:
    description: Fail if the score is below this percentage. By default, the project's setting applies.
    default: ""
  since:
    description: >-
      Score only what changed since this git ref. `auto` scores a pull request's changes, and everything on other
      events. An empty string always scores everything.
    default: auto
  args:
    description: More arguments for `caughtby score`, one a line. No shell reads them.
    default: ""
  python:
    description: >-
      The Python that has the project's test dependencies. By default, that of the active virtual environment, then
      of .venv, then `python` on the PATH.
    default: ""
  working-directory:
    description: The project's root.
    default: .
  cache:
    description: Whether to restore and save .caughtby/.
    default: "true"

runs:
  using: composite
  steps:
    - name: Install caughtby
      id: install
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CAUGHTBY_PYTHON: ${{ inputs.python }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - name: Restore the cache
      id: restore
      if: ${{ inputs.cache == 'true' }}
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.install.outputs.cache }}
        # A saved cache cannot be replaced, so each run has its own key and starts from the newest.
        key: caughtby-${{ runner.os }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: caughtby-${{ runner.os }}-

    - name: Score
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CAUGHTBY_COMMAND: ${{ steps.install.outputs.command }}
        CAUGHTBY_PYTHON: ${{ steps.install.outputs.python }}
        CAUGHTBY_FAIL_UNDER: ${{ inputs.fail-under }}
        CAUGHTBY_SINCE: ${{ inputs.since }}
        CAUGHTBY_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/score.sh"

    - name: Save the cache
      if: ${{ !cancelled() && steps.restore.outcome == 'success' }} # after a failing gate too
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.restore.outputs.cache-primary-key }}
