#!/bin/sh
# SPDX-License-Identifier: MIT
# The driver works on other legal functions, or refuses them.
# machine: wide-doorbells: --device doorbell-stride=64K
# machine: small-limits: --device max-ring-entries=1024,max-akeys=256,max-rkeys=0,max-log-entries=128K,pasid-bits=0
# machine: large-limits: --device max-buffer=4G,contexts=256,vectors=16
# machine: one-vector: --device vectors=1
# machine: two-vectors: --device vectors=2
# machine: two-contexts: --device contexts=2
# machine: one-context: --device contexts=1
# machine: atomic-completion: --device completion-modes=atomic
# machine: simple-completion: --device completion-modes=simple,atomics=off
# machine: no-interrupt-group: --device intr-group=off,atomics=off
# machine: mmio32: --device mmio64=off
# order: 35
. /usr/share/sdxi/check/lib.sh

exercise
