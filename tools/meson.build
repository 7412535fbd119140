# SPDX-License-Identifier: MIT
sdxictl = executable(
  'sdxictl', 'sdxictl.c', 'device.c', 'groups.c', 'qos.c', 'selftest.c',
  'show.c', 'values.c',
  c_args: ['-D_GNU_SOURCE',
           '-DSDXI_VERSION="@0@"'.format(meson.project_version())],
  dependencies: [sdxi_client_dep, dependency('smartcols')],
  install: true,
  install_rpath: sdxi_rpath,
)
