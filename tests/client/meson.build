# SPDX-License-Identifier: MIT
test(
  'client-ring',
  executable(
    'client-ring-test', 'ring-test.c', sdxi_client_ring,
    c_args: '-D_GNU_SOURCE',
    include_directories: sdxi_client_internal_inc,
    dependencies: [dependency('glib-2.0'), dependency('threads')],
  ),
  suite: 'client',
  protocol: 'tap',
  timeout: 300,
)

test('client-symbols', find_program('symbols.sh'), suite: 'client',
     args: [sdxi_client, files('../../include/sdxi/client.h')])
