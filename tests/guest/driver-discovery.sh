#!/bin/sh
# SPDX-License-Identifier: MIT
# Discovery, allowed groups and QoS, on a function of SDXI 1.1 with odd types and
# beside one of SDXI 1.0.
# vm: --copy tests/guest/lib/driver.sh --copy tests/guest/lib/kselftests.sh --append hpet=disable --device strict=on,plugin=examples/plugin/compare.c,crc-type=31,qos-type=13,plugin-type=20,max-vfs=2,max-buffer=2M,contexts=16 --device strict=on,contexts=4
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

plugin=8f2b6c1e-52d4-4c7a-b0e9-3a1d7f64c985
qos=f5b7610b-0dc6-4c03-ab79-65f1f4efcf4c
pci=$(pci_of sdxi0)
numvfs=/sys/bus/pci/devices/$pci/sriov_numvfs

sh /usr/local/bin/kselftests.sh discovery qos
run_kunit sdxi-test discovery

# rows COMMAND... prints a table's rows on one line.
rows() {
	assert sdxictl "$@" | sed '1d; s/  */ /g; s/ $//' | tr '\n' ';'
}

old='dma everyone;sdxi. 2 admin driver;sdxi. 3 [^;]* atomic everyone;sdxi. 4 [^;]* intr everyone;'
assert_match "$(rows groups 1)" "^sdxi1 1 193259fe-150b-4008-a83f-6faf59f5272a $old\$"
assert_match "$(rows groups 0)" \
	"${old}sdxi0 13 $qos qos driver;sdxi0 20 $plugin kernel;sdxi0 31 [^;]* crc everyone;\$"
assert sdxictl allow '{8F2B6C1E-52D4-4C7A-B0E9-3A1D7F64C985}'
assert_match "$(rows groups)" "$plugin everyone"
assert sdxictl deny $plugin sdxi0
assert_match "$(rows groups)" "$plugin kernel"
assert_refused 'for the driver alone' sdxictl allow $qos
assert_refused 'sdxi1: .* is not there' sdxictl allow $plugin 1
assert_refused 'is not there' sdxictl allow "0${plugin#8}"
assert_refused 'is not a GUID' sdxictl allow 8f2b6c1e
assert_refused 'always allowed' sdxictl deny atomic 0
assert_refused 'only by root' su user -c "sdxictl allow $plugin"
passed 'sdxictl groups, allow and deny'

for typed in 500=500 500M=500 2G=2000 2GB/s=2000 '1.5 gb/s=1500' 1GiB=1074 none=1000000; do
	assert sdxictl qos limit "${typed%=*}"
	assert_eq "$(rows qos)" "sdxi0 ${typed#*=} 0 1000000 0 sdxi0;"
done
assert_refused 'is in bits' sdxictl qos limit 10Gbit
assert_refused "unknown unit 'X'" sdxictl qos limit 5X
assert_refused 'is not a bandwidth' sdxictl qos limit fast
assert_refused 'below the smallest' sdxictl qos limit 5K
assert_refused 'is too high' sdxictl qos limit 5000000000
assert_refused "above the device's highest" sdxictl qos limit 2T
assert_refused "above the pool's ceiling" sdxictl qos pool 1 --max 1 --min 2
assert_refused 'there is no pool 1' sdxictl qos join 1 sdxi0
assert_refused 'there is no VF 0' sdxictl qos join 0 sdxi0v0
assert_refused "only 'qos pool' takes" sdxictl qos --max 1
assert_refused 'needs a function of SDXI 1.1' sdxictl qos 1

echo 2 >"$numvfs"
assert_refused 'only a physical function' sdxictl qos 0v0
assert sdxictl qos limit 9G
assert sdxictl qos pool 0 --min 100
assert sdxictl qos pool 3 --max 4G
assert sdxictl qos pool 3 --min 1G
assert sdxictl qos pool 127
assert sdxictl qos join 3 sdxi0v1
assert sdxictl qos join 3 sdxi0:9-11
assert sdxictl qos join 127 /dev/sdxi0v1:15
pools='sdxi0 9000 0 1000000 100 sdxi0,sdxi0v0;sdxi0 9000 3 4000 1000 sdxi0:9-11,sdxi0v1;'
pools="${pools}sdxi0 9000 127 1000000 0 sdxi0v1:15;"
assert_eq "$(rows qos)" "$pools"
passed 'sdxictl qos'

# kept TEXT: the function has all of the settings, and works under them.
kept() {
	assert_eq "$(rows qos)" "$pools" "the settings after $1"
	assert sdxi-example-copy >/dev/null
	passed "the settings outlast $1"
}

echo 1 >"/sys/bus/pci/devices/$pci/reset"
kept 'a reset'
sdxi-inject pcie-error
wait_for 60 has_logged 'device recovery successful'
kept 'a fatal PCIe error'
sdxi-inject fail:op=QOS_DEVUPD:nth=1
assert_refused 'Input/output error|I/O error' sdxictl qos limit 8G
kept 'a request that the function fails'

# The function refuses its settings, and must not be restarted for ever.
sdxi-inject 'fail:op=QOS_FNUPD'
echo 1 >"/sys/bus/pci/devices/$pci/reset"
wait_for 60 has_logged 'the QoS settings are not in force'
assert sdxi-example-copy >/dev/null
sdxi-inject ''
kept 'a function that refuses them for a time'

echo 0 >"$numvfs"
pools='sdxi0 9000 0 1000000 100 sdxi0;sdxi0 9000 3 4000 1000 sdxi0:9-11;sdxi0 9000 127 1000000 0;'
echo 1 >"/sys/bus/pci/devices/$pci/reset"
kept 'the VFs'

assert rmmod sdxi
assert_fails modprobe sdxi allow=$qos 2>/dev/null
assert modprobe sdxi "allow=0${plugin#8},$plugin"
be_patient
assert_match "$(rows groups)" "$plugin everyone"
pools=$(echo "$pools" | sed 's/ sdxi0:9-11//')
kept 'the driver, except for those of contexts'

echo deep >/sys/power/mem_sleep
echo mem >/sys/power/state
assert_eq "$(rows qos)" "$pools" 'the settings after S3'
passed 'the settings outlast S3'
