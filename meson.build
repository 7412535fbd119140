# SPDX-License-Identifier: MIT
project(
  'sdxi', 'c',
  version: '0.1.0',
  meson_version: '>= 1.5',
  default_options: [
    'buildtype=debugoptimized',
    'c_std=gnu11',
    'warning_level=2',
  ],
)

# Callbacks have parameters that they do not need.
add_project_arguments('-Wno-unused-parameter', language: 'c')

fs = import('fs')
launch = find_program('scripts/sdxivm/launch')
sdxi_inc = include_directories('include')
# Programs find the library under any prefix. A distribution wants no run path.
sdxi_rpath = (get_option('prefix') == '/usr' ? '' :
              get_option('prefix') / get_option('libdir'))

subdir('engine')
subdir('lib')
if get_option('library_only')
  subdir_done()
endif

subdir('tools')
subdir('examples')
subdir('examples/tiering')
subdir('check')
subdir('docs/man')
subdir('packaging')
# An installed copy of the sources has no tests.
if fs.is_dir('tests')
  subdir('tests')
endif
