#!/bin/bash
# SPDX-License-Identifier: MIT
# ASan, MSan and Valgrind see the function's accesses, although only the program
# was built for them. Usage: sanitizers.sh LIBRARY
library=$1 here=$(dirname "$0")
# shellcheck source=/dev/null
. "$here/../../scripts/guest/test.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export SDXI_INJECT=hold SDXI_PLUGIN=$work/plugin.so
# With the options that meson sets, a report aborts, which would count as a crash.
unset ASAN_OPTIONS MSAN_OPTIONS UBSAN_OPTIONS

# build NAME COMPILER OPTION...
build() {
	name=$1
	shift
	"$@" -gdwarf-4 -I"$here/../../include" -o "$work/$name" "$here/sanitized.c" \
		"$work/mock-driver.o" "$library" -Wl,-rpath,"$(realpath "$(dirname "$library")")"
}

# Clang 14's sanitizers cannot start under every randomised layout.
asan() { setarch -R "$work/asan" "$@"; }
msan() { setarch -R "$work/msan" "$@"; }
memcheck() { valgrind -q --error-exitcode=1 "$work/plain" "$@"; }

# Like the library, these two are built for no tool.
cc -I"$here/../../include" -D_GNU_SOURCE -c -o "$work/mock-driver.o" "$here/mock-driver.c"
cc -I"$here/../../include" -shared -fPIC -o "$SDXI_PLUGIN" "$here/../common/test-plugin.c"
build asan cc -fsanitize=address
build msan clang -fsanitize=memory
build plain cc
for tool in asan msan memcheck; do
	assert_eq "$(assert $tool none 2>&1)" 'no mistake was found' "the output under $tool"
done

assert_refused '^WRITE of size' asan write-overflow
assert_refused '^READ of size' asan read-overflow
assert_refused 'heap-buffer-overflow' asan atomic-overflow
assert_refused '^WRITE of size 8' asan results-overflow
assert_refused 'heap-use-after-free' asan free-buffer
assert_refused 'heap-use-after-free' asan free-job
assert_refused 'stack-buffer-overflow' asan batch-overflow
assert_refused ' in submit ' asan freed-job
assert_refused 'use-of-uninitialized-value' msan short-copy
assert_refused 'Unaddressable byte' memcheck read-overflow
