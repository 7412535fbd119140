#!/bin/sh
# SPDX-License-Identifier: MIT
# Fifty migrations in a row.
# vm: --device max-vfs=1 --copy tests/guest/migrate-busy.sh --timeout 1h
exec migrate-busy.sh 50
