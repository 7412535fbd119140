# SPDX-License-Identifier: MIT
client_sanitizers = declare_dependency(
  compile_args: ['-fsanitize=address,undefined', '-fno-sanitize-recover=all'],
  link_args: '-fsanitize=address,undefined',
)

client_sanitized = static_library(
  'sdxi-client-sanitized', sdxi_client_sources, sdxi_engine_sources,
  c_args: sdxi_client_args,
  include_directories: sdxi_engine_inc,
  dependencies: [client_sanitizers, sdxi_engine_needs],
  build_by_default: false,
)

test(
  'client-ring',
  executable(
    'client-ring-test', 'ring-test.c',
    c_args: sdxi_client_args,
    include_directories: sdxi_client_internal_inc,
    dependencies: [client_sanitizers, dependency('glib-2.0'),
                   dependency('threads')],
    link_with: client_sanitized,
    build_by_default: false,
  ),
  suite: 'client',
  protocol: 'tap',
  timeout: 300,
)

test('client-symbols', find_program('symbols.sh'), suite: 'client',
     args: [sdxi_client, files('../../include/sdxi/client.h')])

test('client-programs', find_program('programs.sh'), suite: 'client',
     args: [sdxictl, sdxi_examples], timeout: 300)

test('client-sanitizers', find_program('sanitizers.sh'), suite: 'client',
     args: sdxi_client, timeout: 300)

test('client-doorbell', find_program('doorbell.sh'), suite: 'client')

test('client-dlopen',
     executable('client-dlopen-test', 'dlopen.c', include_directories: sdxi_inc,
                dependencies: dependency('dl'), build_by_default: false),
     args: sdxi_client, suite: 'client')

# The harness comes from a kernel's source tree.
if not all_tests
  subdir_done()
endif

client_harness = declare_dependency(
  sources: files('../kselftest/util.c'),
  compile_args: [
    sdxi_client_args,
    '-isystem', get_option('linux_source') / 'tools/testing/selftests',
    '-Wno-sign-compare',
  ],
  include_directories: sdxi_inc,
  dependencies: dependency('threads'),
)

client_plugins = []
foreach name, args : {'plugin': [], 'plugin-of-other-abi': '-DTEST_PLUGIN_ABI=0'}
  client_plugins += shared_module(name, '../common/test-plugin.c', c_args: args,
                                  name_prefix: '', include_directories: sdxi_inc,
                                  build_by_default: false)
endforeach

# Each runs here on the software function, under the sanitizers.
foreach name, source : {
  'basic': '../kselftest/client.c',
  'builders': 'builders.c',
  'crc': 'crc.c',
  'discovery': ['discovery.c', 'mock-driver.c'],
  'faults': 'faults.c',
  'grants': 'grants.c',
  'memory': 'memory.c',
  'plugin': 'plugin.c',
  'software': 'software.c',
  'switch': 'switch.c',
}
  program = executable(
    'client-@0@-test'.format(name), source,
    dependencies: [client_harness, client_sanitizers],
    link_with: client_sanitized,
    link_args: name == 'faults' ? '-Wl,--wrap=pthread_sigmask' : [],
    build_by_default: false,
  )
  test('client-' + name, program, depends: client_plugins,
       env: {'SDXI_SOFTWARE': '1', 'TEST_PLUGINS': meson.current_build_dir()},
       suite: 'client', protocol: 'tap', timeout: 900)
  if name == 'crc'
    test('client-crc-worst-case', program,
         env: {'SDXI_SOFTWARE': '1', 'SDXI_WORST_CASE': '1'}, suite: 'client',
         protocol: 'tap', timeout: 900)
  endif
  if name in ['basic', 'builders', 'switch']
    test('client-@0@-reordered'.format(name), program,
         env: {'SDXI_SOFTWARE': '1', 'SDXI_REORDER': '1'}, suite: 'client',
         protocol: 'tap', timeout: 900)
  endif
endforeach

# The sanitizers would get in the way of its forks, stacks and limits.
test('client-process',
     executable('client-process-test', 'process.c',
                dependencies: [client_harness, sdxi_client_dep],
                build_by_default: false),
     env: {'SDXI_SOFTWARE': '1'}, suite: 'client', protocol: 'tap', timeout: 900)

# For the guest, where the basic tests are among the kselftests.
foreach name : ['builders', 'crc', 'grants', 'memory', 'process',
                 'slow-source', 'switch']
  executable('sdxi-client-test-' + name, name + '.c', c_args: '-DIN_GUEST',
             dependencies: [client_harness, sdxi_client_dep],
             install: true, install_tag: 'tests')
endforeach
