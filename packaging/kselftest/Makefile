# SPDX-License-Identifier: GPL-2.0-only
# For tools/testing/selftests/drivers/dma/sdxi/ in a kernel tree.
COMMON := layout.c util.c
TEST_GEN_PROGS := $(basename $(filter-out $(COMMON),$(wildcard *.c)))
LOCAL_HDRS := $(wildcard *.h)

# The kernel's include/ comes last, so that it supplies only sdxi/.
CFLAGS += -O2 -Wall -pthread -I$(selfdir) -idirafter $(top_srcdir)/include

include ../../../lib.mk

$(TEST_GEN_PROGS): $(COMMON)
