#!/bin/bash
# SPDX-License-Identifier: MIT
# The library exports the calls that its header declares, each with a version,
# and nothing else. Usage: symbols.sh LIBRARY HEADER
set -eu -o pipefail

declared=$(sed -n 's/^[a-z][a-z0-9_ ]*[ *]\(sdxi_client_[a-z_]*\)(.*/\1@@/p' "$2" | sort)
exported=$(nm -D --defined-only --format=just-symbols "$1" |
    sed '/^LIBSDXI_CLIENT_/d; s/@@LIBSDXI_CLIENT_.*/@@/' | sort)

if [ -z "$declared" ] || [ "$declared" != "$exported" ]; then
    printf 'declared:\n%s\nexported:\n%s\n' "$declared" "$exported"
    exit 1
fi
