#!/bin/sh
# SPDX-License-Identifier: MIT
# embedding.sh PROGRAM: the example host prints what docs/embedding.md shows.
set -eu

output=$("$1" 2>&1)
echo "$output"
[ "$output" = '"moved by SDXI" after 5000 ns, with 1 interrupt' ]
