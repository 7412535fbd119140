#!/bin/sh
# SPDX-License-Identifier: MIT
# VFs are full functions, which neither disturb each other nor outlive their PF.
# The last step removes VFs under dmatest, hence the identity mapping: see
# docs/driver.md.
# vm: --copy tests/guest/lib/driver.sh --append iommu.passthrough=1 --append sdxi.channels=3 --device strict=on,max-vfs=10,contexts=16
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

pf=/sys/bus/pci/devices/$(pci_of sdxi0)

vf() {
	basename "$(readlink "$pf/virtfn$1")"
}

assert_functions() {
	assert_eq "$(sdxi_functions | wc -l)" "$1" 'the number of functions'
}

assert_eq "$(cat "$pf/sriov_totalvfs")" 10
assert_fails sh -c "echo 11 >$pf/sriov_numvfs" 2>/dev/null
assert_functions 1
passed 'more VFs than exist'

# Past 7, a VF's address needs ARI.
echo 10 >"$pf/sriov_numvfs"
assert_functions 11
assert_eq "$(cut -d' ' -f3 $debugfs/sdxi/sdxi0/group | sort -u | wc -l)" 11 'the number of sfuncs'
run_dmatest iterations=3 channels="$(cd /sys/class/dma && echo *chan0)"
assert sdxictl selftest >/tmp/out
assert_eq "$(assert sed '/ ok *$/d; /^FUNCTION/d' /tmp/out)" '' 'what did not pass'
assert_eq "$(cut -d' ' -f1 /tmp/out | sort -u | grep -c sdxi)" 11 'the number of functions tested'
passed 'dmatest and user contexts on 10 VFs'

calm=$(name_of "$(vf 0)") other=$(vf 9)
start_load sdxi0 "$calm"

assert modprobe vfio-pci
echo "$other" >$driver/unbind
echo vfio-pci >"$pf/virtfn9/driver_override"
echo "$other" >/sys/bus/pci/drivers_probe
assert test -e "$pf"/virtfn9/vfio-dev/vfio0
echo "$other" >/sys/bus/pci/drivers/vfio-pci/unbind
echo >"$pf/virtfn9/driver_override"
echo "$other" >$driver/bind
run_dmatest iterations=3 channels="$(channels_of "$other")"
passed vfio-pci

moved=$(vf 8)
echo "$moved" >$driver/unbind
echo DMA >"$pf/virtfn8/iommu_group/type"
echo "$moved" >$driver/bind
run_dmatest iterations=3 channels="$(channels_of "$moved")"
passed 'a VF leaves the identity mapping'

# The second VF is kept busy, and then fails again and again.
rough=$(vf 1)
recoveries=$debugfs/sdxi/$(name_of "$rough")/recoveries
assert modprobe dmatest timeout=60000 noverify=1 test_buf_size=4194304 threads_per_chan=2 \
	channel="$(channels_of "$rough" | cut -d' ' -f1)" run=1
wait_for 60 has_worked "$(name_of "$rough")"
assert_unharmed "$calm"
sdxi-inject -d 0.2 'fail:op=COPY:rate=30%;fatal:op=COPY:rate=30%'
wait_for 60 grep -Eq '[3-9]|..' "$recoveries"
echo 1 >"/sys/bus/pci/devices/$rough/reset"
assert_unharmed sdxi0
assert_unharmed "$calm"
stop_dmatest
sdxi-inject -d 0.2 ''
run_dmatest iterations=3 channels="$(channels_of "$rough")"
passed 'a busy or broken VF'

echo 1 >"$pf/reset"
assert_unharmed sdxi0
assert_unharmed "$calm"
stop_load
assert sdxictl selftest >/dev/null
passed 'resetting a PF whose VFs are busy'

# The VFs go before their PF when it is unbound.
dmesg -c >/dev/null
echo 0 >"$pf/sriov_numvfs"
assert_functions 1
echo 2 >"$pf/sriov_numvfs"
vfs="$(vf 0) $(vf 1)"
# shellcheck disable=SC2046
start_dmatest $(for pci in $vfs; do channels_of "$pci"; done)
for pci in $vfs; do wait_for 60 has_worked "$(name_of "$pci")"; done
echo 1 >/sys/kernel/tracing/events/sdxi/sdxi_function/enable
echo "${pf##*/}" >$driver/unbind
assert_match "$(sed -n 's/.*sdxi_function: //p' /sys/kernel/tracing/trace | xargs)" \
	'^(sdxi0v[01] gone ){2}sdxi0 gone$'
assert_functions 1
assert_no_dmesg 'no soft stop|function error'
stop_dmatest
echo "${pf##*/}" >$driver/bind
echo 1 >"$pf/sriov_numvfs"
run_dmatest iterations=3
passed 'unbinding a PF whose VFs run dmatest'
