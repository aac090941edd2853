#!/usr/bin/env bash
# Runs `caughtby score`, which writes the step summary and the annotations itself.
set -euo pipefail

refuse() {
    echo "::error title=caughtby::$*"
    exit 2
}

first_parent() {
    git rev-parse --verify --quiet 'HEAD^1'
}

since=${CAUGHTBY_SINCE:-}
if [[ $since == auto && $GITHUB_EVENT_NAME != pull_request ]]; then
    since=
elif [[ $since == auto ]]; then
    if [[ $(git rev-parse HEAD) != "$GITHUB_SHA" ]]; then
        refuse "The checkout is not the pull request's merge commit." \
            "Use actions/checkout without 'ref', or set the 'since' input."
    fi
    # The event's base.sha can be older than this parent, which would bring in other people's changes.
    if ! since=$(first_parent); then
        if ! GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules --depth=2 origin "$GITHUB_SHA" ||
            ! since=$(first_parent); then
            refuse "Cannot fetch the commit that the pull request merges into. Set 'fetch-depth: 2' on actions/checkout."
        fi
    fi
fi

command=("$CAUGHTBY_COMMAND" score "--since=$since")
[[ -z ${CAUGHTBY_PYTHON:-} ]] || command+=("--python=$CAUGHTBY_PYTHON")
[[ -z ${CAUGHTBY_FAIL_UNDER:-} ]] || command+=("--fail-under=$CAUGHTBY_FAIL_UNDER")
while read -r argument; do
    [[ -z $argument ]] || command+=("$argument")
done <<<"${CAUGHTBY_ARGS:-}"

exec "${command[@]}"
