# SPDX-License-Identifier: MIT
unit_sources = [
  sdxi_engine_sources,
  sdxi_common_test_sources,
  files('abandon.c', 'choices.c', 'host-copy.c',
        'findings.c', 'fn-group.c', 'host.c', 'interface.c', 'layout.c',
        'link.c', 'load.c', 'main.c', 'memory.c', 'model.c', 'pasid.c', 'pcie.c',
        'poison.c', 'producers.c', 'remote.c', 'remote-operations.c',
        'scheduler.c', 'state.c', 'status.c', 'stores.c', 'threads.c',
        'worst-case.c'),
]
unit_build = {
  'include_directories': [sdxi_engine_inc, include_directories('../common')],
  'dependencies': [dependency('glib-2.0'), sdxi_engine_needs],
  'build_by_default': false,
}
# findings.c reads the manual.
unit_env = {'G_TEST_SRCDIR': meson.project_source_root()}
unit_seed = '--seed=R02S00000000000000000000000000000001'
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

unit_test = executable('engine-test', unit_sources, kwargs: unit_build,
                       c_args: sanitizers, link_args: sanitizers,
                       override_options: ['optimization=1'])
test('engine', unit_test, args: unit_seed, suite: 'unit', protocol: 'tap',
     env: unit_env, timeout: 600)
test('engine-erratic', unit_test, args: [unit_seed, '--erratic'], suite: 'unit',
     protocol: 'tap', timeout: 600)
foreach seed : ['1', '2']
  test('engine-worst-case-' + seed, unit_test, suite: 'unit', protocol: 'tap',
       args: [unit_seed, '--worst-case', seed], timeout: 600)
endforeach

# ThreadSanitizer cannot share a build with the other sanitizers.
raced_test = executable('engine-raced', unit_sources, kwargs: unit_build,
                        c_args: '-fsanitize=thread',
                        link_args: '-fsanitize=thread',
                        override_options: ['optimization=0'])
test('engine-threads', raced_test, args: [unit_seed, '-p', '/threads'],
     suite: 'unit', protocol: 'tap', timeout: 600)

example_host = files('../../examples/embedding/host.c')
check_example_host = find_program('embedding.sh')
test('embedding', check_example_host, suite: 'unit',
     args: executable('example-host', example_host, build_by_default: false,
                      dependencies: sdxi_engine_dep))

# The rest need clang, and gcc's gcov.
if not all_tests
  subdir_done()
endif

test('embedding-c++', check_example_host, suite: 'unit', args: custom_target(
  input: [example_host, sdxi_engine],
  output: 'example-host-c++',
  command: ['env', 'clang++', '-std=c++11', '-Wall', '-Werror',
            '-I' + meson.project_source_root() / 'include', '-o', '@OUTPUT@',
            '-x', 'c++', '@INPUT0@', '-x', 'none', '@INPUT1@', '-lisal'],
))

counted_test = executable('engine-counted', unit_sources, kwargs: unit_build,
                          c_args: '--coverage', link_args: '--coverage',
                          override_options: ['optimization=0'])
test('engine-lines', find_program('coverage.sh'),
     args: [counted_test, unit_seed], suite: 'coverage', env: unit_env,
     timeout: 600)
