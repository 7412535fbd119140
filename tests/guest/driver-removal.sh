#!/bin/sh
# SPDX-License-Identifier: MIT
# A function behind an IOMMU that translates is unbound, removed and unplugged.
# vm: --copy tests/guest/lib/driver.sh --copy tests/guest/lib/removal.sh --append iommu.strict=1 --device strict=on
# stderr-lacks: strict:
# shellcheck source=tests/guest/lib/removal.sh
. /usr/local/bin/removal.sh

removal unbind rebind
removal remove rescan
removal unplug plug
run_dmatest iterations=3
