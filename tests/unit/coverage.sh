#!/bin/bash
# SPDX-License-Identifier: MIT
# coverage.sh PROGRAM [ARG...]: the share of the engine's lines that it runs.
set -eu -o pipefail

minimum=95
# meson puts the objects here, named like .._.._engine_core_ring.c.o, and gcc its
# counts beside them.
objects=$1.p

rm -f "$objects"/*.gcda "$objects"/.*.gcda
"$@" --quiet
gcov --no-output "$objects"/.*_engine_*.gcno | awk -v minimum=$minimum '
    /^File / { file = $0; sub(/.*engine\//, "", file); sub(/.$/, "", file) }
    /^Lines executed:/ {
        split($0, field, /[:%]| of /)
        # The last of these lines follows no file: it is the total.
        printf "%6.2f%% of %4d lines  %s\n", field[2], field[4],
            file ? file : "in all"
        share = field[2]
        file = ""
    }
    END {
        if (share + 0 < minimum) {
            print "the engine needs a line coverage of " minimum "%"
            exit 1
        }
    }'
