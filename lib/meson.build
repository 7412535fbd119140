# SPDX-License-Identifier: MIT
sdxi_client_map = files('libsdxi-client.map')
sdxi_client_sources = files(
  'attachment.c',
  'client.c',
  'decode-discovered.c',
  'device.c',
  'fault-guard.c',
  'fill.c',
  'grantor.c',
  'groups.c',
  'last-thread.c',
  'memory.c',
  'process.c',
  'reason.c',
  'refusals.c',
  'ring.c',
  'sanitizers.c',
  'settings.c',
  'software-host.c',
  'software-keys.c',
  'software.c',
  'thread.c',
  'validate.c',
)
sdxi_client_args = ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64']
sdxi_client_internal_inc = [sdxi_inc, include_directories('.')]

sdxi_client = shared_library(
  'sdxi-client', sdxi_client_sources,
  version: '1.2.0',
  c_args: sdxi_client_args,
  dependencies: [sdxi_engine_dep, dependency('threads')],
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'libsdxi-client.map',
    # A grant's thread and the fault handler must survive a dlclose().
    '-Wl,-z,nodelete',
  ],
  link_depends: sdxi_client_map,
  install: true,
)

sdxi_client_dep = declare_dependency(
  include_directories: sdxi_inc,
  link_with: sdxi_client,
)

install_headers(
  '../include/sdxi/base.h',
  '../include/sdxi/client.h',
  '../include/sdxi/crc.h',
  '../include/sdxi/desc.h',
  '../include/sdxi/discovery.h',
  '../include/sdxi/ioctl.h',
  '../include/sdxi/plugin.h',
  '../include/sdxi/qos.h',
  '../include/sdxi/regs.h',
  '../include/sdxi/tables.h',
  subdir: 'sdxi',
)

import('pkgconfig').generate(
  sdxi_client,
  description: 'Move data with an SDXI function, by plain pointers',
  version: '1.2.0',
)
