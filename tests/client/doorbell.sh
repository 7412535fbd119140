#!/bin/bash
# SPDX-License-Identifier: MIT
# A 32-bit x86 build rings the doorbell with one 64-bit store that KVM can
# emulate: movq from an MMX register, and neither fistp nor movq from SSE.
here=$(dirname "$0")
# shellcheck source=/dev/null
. "$here/../../scripts/guest/test.sh"

for compiler in 'gcc -march=i686' 'gcc -msse2' 'clang -march=i686' 'clang -msse2'; do
	code=$(echo 'void ring(uint64_t *p, uint64_t v) { store_doorbell(p, v); }' |
		$compiler -m32 -ffreestanding -O2 -Werror -S -o - -x c \
			-include "$here/../../lib/barrier.h" -)
	assert_match "$code" 'movq[[:space:]]+%mm0, \('
	assert_match "$code" 'emms'
	assert_no_match "$code" 'fistp|%xmm[0-9], \(%e[abcd]x'
done
