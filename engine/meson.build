# SPDX-License-Identifier: MIT
sdxi_engine_sources = files(
  'admin.c',
  'atomic.c',
  'context.c',
  'dma.c',
  'error.c',
  'function.c',
  'keys.c',
  'memory.c',
  'names.c',
  'ops.c',
  'regs.c',
  'ring.c',
  'sched.c',
  'tables.c',
)

sdxi_engine_inc = [sdxi_inc, include_directories('.')]
sdxi_engine_dep = declare_dependency(
  include_directories: sdxi_engine_inc,
  link_with: static_library('sdxi-engine', sdxi_engine_sources,
                            include_directories: sdxi_engine_inc),
)
