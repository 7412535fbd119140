#!/bin/sh
# SPDX-License-Identifier: MIT
# Group discovery finds who can reach whom, whatever the order of binding.
# vm: --copy tests/guest/lib/driver.sh --device strict=on --device strict=on,group=7 --device strict=on --device strict=on,group=7
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/driver.sh
. /usr/local/bin/driver.sh

members() {
	cut -d' ' -f1 "$debugfs/sdxi/$1/group" | sort | xargs
}

labels() {
	cat $debugfs/sdxi/*/group | cut -d' ' -f"$1" | sort -u | wc -l
}

assert_groups() {
	for name in sdxi0 sdxi2; do assert_eq "$(members $name)" 'sdxi0 sdxi2'; done
	for name in sdxi1 sdxi3; do assert_eq "$(members $name)" 'sdxi1 sdxi3'; done
	assert_eq "$(labels 4)" 2 'the number of labels'
}

assert_groups
assert_dmesg 'sdxi3: sfunc [1-9][0-9]*, group [1-9]'

first=$(pci_of sdxi0) second=$(pci_of sdxi1)
echo "$second" >$driver/unbind
echo "$first" >$driver/unbind
assert_eq "$(members sdxi2)" sdxi2
echo "$first" >$driver/bind
echo "$second" >$driver/bind
assert_groups
