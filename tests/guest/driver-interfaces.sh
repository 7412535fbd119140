#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver's arithmetic, parameters, example, tracepoints and debugfs view, and
# what its channels and clients promise beyond the scenarios of check/.
# vm: --copy tests/guest/lib/driver.sh --device strict=on,reorder=3,max-buffer=2M,contexts=8,vectors=7
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

run_kunit sdxi-kunit '*'

tracing=/sys/kernel/tracing
echo 1 >$tracing/events/sdxi/enable
assert modprobe sdxi-example
assert_dmesg 'sdxi_example: "Hello from the data mover", delivered 1$'
assert rmmod sdxi-example
assert_fails modprobe sdxi-example function=sdxi1 2>/dev/null
passed 'the example'

sdxi-inject fail:op=COPY
assert_fails modprobe sdxi-example 2>/dev/null
sdxi-inject fatal
wait_for 60 grep -qx 1 $debugfs/sdxi/sdxi0/recoveries
sdxi-inject ''
assert_match "$(sed -n 's/.* sdxi_\([a-z_]*\): sdxi0 /\1 /p' $tracing/trace | grep -v cxt=0 | tr '\n' ';')" \
	"^context cxt=1 created;context cxt=1 starting;descriptor cxt=1 index=0 op=0x102 param=0x19 .*;\
job_end cxt=1 done=3/3 status=0;context cxt=1 stopped;context cxt=1 destroyed;.*\
context cxt=1 failed;.*job_end cxt=1 done=1/3 status=-5;.*function recovering;function active;\$"
echo 0 >$tracing/events/sdxi/enable
passed tracepoints

sdxi-inject hold:op=COPY:nth=4
start_dmatest dma0chan0
wait_for 60 grep -Eqx '1 kernel running groups=0x[0-9a-f]+ vector=1 write=8 read=6 retired=6 active=1 backlog=0 ended=3 failed=0' \
	$debugfs/sdxi/sdxi0/contexts
assert grep -q '^0 admin running ' $debugfs/sdxi/sdxi0/contexts
sdxi-inject ''
stop_dmatest
assert_eq "$(wc -l <$debugfs/sdxi/sdxi0/contexts)" 1 'the number of contexts'
passed debugfs

reload_driver channels=3 public_channels=1
run_kunit sdxi-test 'sdxi-*'
assert_dmesg 'sdxi .*: context 1, descriptor 2: cannot access a data buffer at addr1 .*; context stopped$'
# The one fault that a test asks for is a read.
assert_no_dmesg 'DMAR: .DMA Write'

reload_driver channels=1 public_channels=1
assert_eq "$(sdxi_channels)" dma0chan0
run_kunit sdxi-test 'sdxi-channel-*' public=1
reload_driver channels=0
assert_eq "$(assert sdxi_channels)" ''
assert sdxi-example-copy >/dev/null
assert rmmod sdxi
assert_fails modprobe sdxi channels=257 2>/dev/null
assert_fails modprobe sdxi timeout_ms=99 2>/dev/null
passed parameters
