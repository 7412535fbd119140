# SPDX-License-Identifier: MIT
# The harness comes from a kernel's source tree.
kselftest_dep = declare_dependency(
  compile_args: [
    '-D_GNU_SOURCE',
    '-isystem', get_option('linux_source') / 'tools/testing/selftests',
    # The harness's macros compare any two types.
    '-Wno-sign-compare',
  ],
  dependencies: [sdxi_client_dep, dependency('threads')],
  include_directories: '../../check/user',
)
kselftest_util = static_library('sdxi-kselftest', 'layout.c', 'util.c',
                                dependencies: kselftest_dep)

foreach name : ['akeys', 'client', 'context', 'discovery', 'grants', 'memory',
                'no-memory', 'operations', 'out-of-memory', 'qos', 'reasons',
                'recovery', 'requests', 'rkeys', 'slow-page', 'unbind']
  executable(
    'sdxi-kselftest-' + name, name + '.c',
    dependencies: kselftest_dep,
    link_with: kselftest_util,
    install: true,
    install_tag: 'tests',
  )
endforeach
