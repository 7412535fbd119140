#!/bin/sh
# SPDX-License-Identifier: MIT
# What a guest can ask of the host, and which function each name means. The
# functions are plugged in wherever PCI allows, so that Linux finds them in
# another order than that of --device. The device ID tells them apart.
# vm: --no-driver --iommu none --append sdxi.channels=1 --device contexts=8,device-id=0x1000 --device contexts=24,max-vfs=2,device-id=0x1001 --device bus=pcie.0,device-id=0x1002 --device bus=down,device-id=0x1003 --device addr=2,device-id=0x1004 --device id=mine,device-id=0x1005 --device bus=port5,device-id=0x1006 --qemu '-device pxb-pcie,id=pxb,bus_nr=128 -device pcie-root-port,id=far,bus=pxb,chassis=3 -device x3130-upstream,id=up,bus=far -device xio3130-downstream,id=down,bus=up,chassis=4 -device sdxi,bus=pcie.0,addr=1d,device-id=0x1007'
. /usr/share/sdxi/test.sh

driver=/sys/bus/pci/drivers/sdxi

has_functions() {
	[ "$(sdxi_functions | wc -l)" = "$1" ]
}

address_of() {
	basename "$(readlink "/sys/class/sdxi/$1/device")"
}

# assert_means NAME N: to sdxi-host, the name means the Nth function.
assert_means() {
	assert_eq "$(assert sdxi-host -d "$1" get device-id)" $((0x1000 + $2)) "the device ID of $1"
}

# assert_node_is NAME N: both /dev/NAME and the name are the Nth function.
assert_node_is() {
	assert_eq "$(cat "/sys/class/sdxi/$1/device/device")" "0x100$2" "the device ID of /dev/$1"
	assert_means "$1" "$2"
}

assert has_functions 8
assert_eq "$(assert sdxi-host get contexts)" 8
assert_eq "$(assert sdxi-host -d 1 get contexts)" 24

sdxi-inject -d 1 'fail:cxt=1:nth=3;hold:cxt=2'
assert_eq "$(assert sdxi-host -d 1 get inject)" 'fail:cxt=1:nth=3;hold:cxt=2'
assert_eq "$(assert sdxi-host get inject)" ''
sdxi-inject -d 1 ''
assert_eq "$(assert sdxi-host -d 1 get inject)" ''

sdxi-inject -d sdxi1v1 fail:cxt=9
assert_eq "$(assert sdxi-host -d 1.2 get inject)" fail:cxt=9
assert_eq "$(assert sdxi-host -d sdxi1/vf2 get inject)" fail:cxt=9
assert_eq "$(assert sdxi-host -d sdxi1 get inject)" ''

assert_refused 'a VF is named' sdxi-inject -d 1.0 ''
assert_refused 'sdxi1 has 2 VFs' sdxi-inject -d 1.3 ''
assert_refused 'no "such" rule' sdxi-inject 'no "such" rule'
assert_refused "no function '8'" sdxi-inject -d 8 ''
assert_refused 'no function' sdxi-host -d ../port0 unplug
assert_refused 'no function' sdxi-host -d 00:00.0 unplug
assert_refused 'a VF is named' sdxi-host -d 0.1/.. get contexts
assert_refused "no property 'realized'" sdxi-host set realized off
assert_refused "did you mean 'inject'" sdxi-host set injcet ''
assert_refused 'realized' sdxi-host set contexts 8KB
assert_refused 'at most' sdxi-inject "$(printf %060000d 0)"
assert_refused 'no snapshot' sdxi-host restore
assert_refused usage sdxi-host quit
assert_match "$(assert sdxi-inject --version)" '^sdxi [0-9]'
echo 'ok - properties and refusals'

# Each of several callers at once gets its own answer.
for n in 0 1 2 3; do sdxi-host -d $((n % 2)) get contexts >/tmp/$n & done
wait
assert_eq "$(cat /tmp/0 /tmp/1 /tmp/2 /tmp/3 | xargs)" '8 24 8 24'

assert_means 2 2
assert_means mine 5
assert modprobe sdxi
for n in 0 1 2 3 4 5 6 7; do assert_node_is sdxi$n $n; done
assert_means /dev/sdxi3 3
assert_means "$(address_of sdxi3)" 3
assert_means 00:02.0 4
assert_match "$(assert sdxi-host list)" "^$(address_of sdxi5) +sdxi5 +mine\$"
echo 'ok - names follow the order of --device'

first=$(address_of sdxi0) second=$(address_of sdxi1)
echo "$first" >$driver/unbind
echo "$second" >$driver/unbind
assert_means 0 0
echo "$second" >$driver/bind
echo "$first" >$driver/bind
pf=sdxi1
assert_node_is sdxi1 1
assert_node_is sdxi0 0
echo 2 >"/sys/bus/pci/devices/$second/sriov_numvfs"
assert_eq "$(assert sdxi-host -d "${pf}v1" get inject)" fail:cxt=9
assert_eq "$(assert sdxi-host -d "$(address_of "${pf}v1")" get inject)" fail:cxt=9
assert_eq "$(assert sdxi-host -d "$(address_of "${pf}v0")" get inject)" ''
assert_refused 'no slot' sdxi-host -d "${pf}v0" unplug
echo 0 >"/sys/bus/pci/devices/$second/sriov_numvfs"
echo 'ok - names after rebinding, and of VFs'

# The slot of function 6 also holds function 5.
assert_refused 'plugged in already' sdxi-host -d "$pf" plug
sdxi-host -d 6 unplug &
sdxi-host -d "$pf" unplug
wait $!
assert has_functions 5
assert [ ! -e "/sys/bus/pci/devices/$second" ]
sdxi-host -d 6 plug
sdxi-host -d "$pf" plug
wait_for 60 has_functions 8
for n in 0 1 2 3 4 5 6 7; do
	wait_for 60 test -e /sys/class/sdxi/sdxi$n
	assert_node_is sdxi$n $n
done
assert_eq "$(assert sdxi-host -d "$second" get contexts)" 24
echo 'ok - unplugging and plugging in'
