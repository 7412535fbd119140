#!/bin/sh
# SPDX-License-Identifier: MIT
# The function fails twice in a row under load, once as a context starts.
# seeded: yes
. /usr/share/sdxi/check/lib.sh

require channels
stress
advance
inject 'fatal:op=COPY:nth=5;fatal:op=CXT_START_NM:nth=1;fatal:op=CXT_START_RS:nth=1'
advance
open chan=1
advance
