# SPDX-License-Identifier: MIT
executable(
  'sdxi-test-speed', 'speed.c',
  c_args: '-D_GNU_SOURCE',
  dependencies: [sdxi_client_dep, dependency('threads')],
  install: true,
  install_tag: 'tests',
)

# That each figure can be measured, and not what it is.
test('bench', find_program('../../scripts/bench'),
     args: ['--rounds', '1', '--svg', '/dev/null'], suite: 'soak', timeout: 1800)
