# SPDX-License-Identifier: MIT
sdxi_engine_sources = files(
  'create.c',
  'core/context.c',
  'core/doorbell.c',
  'core/error.c',
  'core/function.c',
  'core/hooks.c',
  'core/host-memory.c',
  'core/job.c',
  'core/keys.c',
  'core/memory.c',
  'core/names.c',
  'core/operation.c',
  'core/regs.c',
  'core/ring.c',
  'core/status.c',
  'core/tables.c',
  'core/task.c',
  'core/unfinished.c',
  'debug/check/admin.c',
  'debug/check/check.c',
  'debug/check/context-life.c',
  'debug/check/fields.c',
  'debug/check/finding.c',
  'debug/check/function-life.c',
  'debug/check/keys.c',
  'debug/check/lifecycle.c',
  'debug/check/poison.c',
  'debug/check/registers.c',
  'debug/check/ring/blocks.c',
  'debug/check/ring/doorbells.c',
  'debug/check/ring/order.c',
  'debug/check/ring/records.c',
  'debug/check/ring/rings.c',
  'debug/check/ring/slots.c',
  'debug/check/stores.c',
  'debug/format.c',
  'debug/inject/inject.c',
  'debug/inject/rules.c',
  'debug/inject/spelling.c',
  'debug/reorder.c',
  'debug/worst-case/caches.c',
  'debug/worst-case/order.c',
  'debug/worst-case/transitions.c',
  'debug/worst-case/worst-case.c',
  'ops/admin.c',
  'ops/atomic.c',
  'ops/buffer.c',
  'ops/copy.c',
  'ops/crc-math.c',
  'ops/crc.c',
  'ops/discovery.c',
  'ops/dma.c',
  'ops/intr.c',
  'ops/movers.c',
  'ops/plugin-file.c',
  'ops/plugin.c',
  'ops/table.c',
  'ops/team.c',
  'qos/pools.c',
  'qos/reports.c',
  'qos/scheduler.c',
  'remote/fn-group.c',
  'remote/link/access.c',
  'remote/link/channel.c',
  'remote/link/link.c',
  'remote/link/server.c',
  'remote/refusals.c',
  'remote/rkeys.c',
  'state/context.c',
  'state/discovered.c',
  'state/function.c',
  'state/numbering.c',
  'state/stream.c',
  'state/version-1.c',
)

# Without ISA-L, each CRC is computed from tables.
sdxi_isal = dependency('libisal', required: false)
sdxi_engine_needs = [
  dependency('dl'),
  sdxi_isal.found() ? sdxi_isal
                    : declare_dependency(compile_args: '-DSDXI_WITHOUT_ISAL'),
]

# QEMU reads this file too, and wants only the lists.
if meson.project_name() != 'sdxi'
  subdir_done()
endif

# The engine's own tests also include its private headers.
sdxi_engine_inc = [sdxi_inc, include_directories('.')]
# It is static because its structures may change from one release to the next.
sdxi_engine = static_library('sdxi-engine', sdxi_engine_sources,
                             dependencies: sdxi_engine_needs,
                             include_directories: sdxi_inc, install: true)
sdxi_engine_dep = declare_dependency(include_directories: sdxi_inc,
                                     link_with: sdxi_engine)

# lib/ installs the headers that this one includes.
install_headers('../include/sdxi/engine.h', subdir: 'sdxi')
import('pkgconfig').generate(
  sdxi_engine,
  description: 'An SDXI function to embed in a simulator',
)
