#!/bin/sh
# SPDX-License-Identifier: MIT
# The descriptor that raises the interrupt fails, after the copies have run.
. /usr/share/sdxi/check/lib.sh

require channels
inject fail:op=INTR:nth=1
copy count=3 notify=last
await
