# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# Every scenario starts with this library, which docs/scenarios.md describes.
# A process is slow to start on the debug kernel, so the library starts few.
. /usr/share/sdxi/test.sh

# shellcheck disable=SC2034 # Scenarios use these.
{
	check=/usr/share/sdxi/check
	pci=${SDXI_PCI-}
	seed=${SDXI_SEED:-1}
	function=/sys/bus/pci/devices/$pci
	driver=/sys/bus/pci/drivers/${SDXI_DRIVER-}
}

. /usr/share/sdxi/check/lib/verdicts.sh
. /usr/share/sdxi/check/lib/faults.sh
. /usr/share/sdxi/check/lib/clients.sh
. /usr/share/sdxi/check/lib/events.sh
