# SPDX-License-Identifier: MIT
sdxi_engine_sources = files(
  'admin.c',
  'atomic.c',
  'context.c',
  'dma.c',
  'error.c',
  'function.c',
  'group.c',
  'inject.c',
  'keys.c',
  'link-access.c',
  'link-requester.c',
  'link-target.c',
  'link.c',
  'memory.c',
  'movers.c',
  'names.c',
  'ops.c',
  'regs.c',
  'reorder.c',
  'ring.c',
  'rkeys.c',
  'rules.c',
  'sched.c',
  'spelling.c',
  'state.c',
  'status.c',
  'strict-caches.c',
  'strict-fields.c',
  'strict-ring.c',
  'tables.c',
)

# QEMU reads this file too, and wants only the list.
if meson.project_name() != 'sdxi'
  subdir_done()
endif

sdxi_engine_inc = [sdxi_inc, include_directories('.')]
sdxi_engine = static_library('sdxi-engine', sdxi_engine_sources,
                             include_directories: sdxi_engine_inc)
sdxi_engine_dep = declare_dependency(include_directories: sdxi_engine_inc,
                                     link_with: sdxi_engine)
