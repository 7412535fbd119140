#!/bin/sh
# SPDX-License-Identifier: MIT
# Checks that sdxi-dmatest takes arguments as people type them, and names their
# mistakes.
. /usr/share/sdxi/test.sh

for size in 4k 4K 0x1000 4096; do
	sdxi-dmatest channels=dma0chan0,dma0chan1 iterations=0x2 norandom=1 \
		test_buf_size=$size >/tmp/out
	assert_eq "$(grep -c 'summary 2 tests, 0 failures' /tmp/out)" 2
done

assert_refused "unknown parameter 'iteration': did you mean 'iterations'" sdxi-dmatest iteration=5
assert_refused "did you mean 'channels'" sdxi-dmatest chanels=dma0chan0
assert_refused "iterations must be .* not 'many'" sdxi-dmatest iterations=many
assert_refused 'threads_per_chan must be' sdxi-dmatest threads_per_chan=0
assert_refused '4q.* invalid for .*test_buf_size' sdxi-dmatest test_buf_size=4q
assert_refused "no channel 'nope'" sdxi-dmatest channels=nope
assert_refused 'usage: sdxi-dmatest' sdxi-dmatest --help
