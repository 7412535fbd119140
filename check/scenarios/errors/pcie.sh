#!/bin/sh
# SPDX-License-Identifier: MIT
# The function signals a PCIe error of each severity, under load.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require aer channels
stress
inject pcie-error:severity=correctable
advance
for severity in nonfatal fatal; do
	inject pcie-error:severity=$severity:op=COPY:nth=5
	advance
	await_pcie_recovery
	works
done
