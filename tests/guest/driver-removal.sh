#!/bin/sh
# SPDX-License-Identifier: MIT
# A function behind an IOMMU that translates is unbound, removed and unplugged.
# vm: --copy tests/guest/lib/driver.sh --copy tests/guest/lib/removal.sh --append iommu.strict=1 --device strict=on
# A stop can catch a program between a descriptor and its doorbell.
# stderr-lacks: strict: (?!.*never rung)
# shellcheck source=tests/guest/lib/removal.sh
. /usr/local/bin/removal.sh

removal unbind rebind
removal remove rescan
removal unplug plug
run_dmatest iterations=3
