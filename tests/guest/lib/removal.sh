# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# These functions remove a function under load. They build on driver.sh.
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

pci=$(pci_of sdxi0)

unbind() {
	echo "$pci" >$driver/unbind
}
rebind() {
	echo "$pci" >$driver/bind
}
remove() {
	echo 1 >"/sys/bus/pci/devices/$pci/remove"
}
rescan() {
	echo 1 >/sys/bus/pci/rescan
}
unplug() {
	sdxi-host unplug
}
plug() {
	sdxi-host plug
}

# removal GO RETURN: sdxi0 goes away under load, with fds open, and comes back.
removal() {
	dmesg -c >/dev/null
	# dmatest goes on mapping buffers, which Linux survives only if it frees
	# no IOMMU domain: see docs/driver.md.
	if [ "$1" = unbind ] || grep -q iommu.passthrough /proc/cmdline; then
		# shellcheck disable=SC2046
		start_dmatest $(channels_of "$pci" | cut -d' ' -f1)
		wait_for 60 has_worked sdxi0
	fi
	start_load sdxi0
	exec 3</dev/sdxi0
	assert_unharmed sdxi0

	without_mapping_warnings 1 "$1"
	assert [ ! -e /dev/sdxi0 ]
	wait_for 60 count_passes 0 user sdxi0 failed
	[ ! -d /sys/module/dmatest ] || wait_for 60 has_logged 'dmatest.*prep error'

	# The old clients, and the old fd, are still there.
	"$2"
	wait_for 60 test -e /dev/sdxi0
	await_progress sdxi0 user
	[ "$1" != unbind ] || await_progress sdxi0 kernel
	exec 3<&-
	stop_load
	[ ! -d /sys/module/dmatest ] || stop_dmatest
	assert_no_dmesg 'DMAR: .DMA'
	passed "$1 and $2"
}
