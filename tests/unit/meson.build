# SPDX-License-Identifier: MIT
unit_sources = [
  sdxi_engine_sources,
  sdxi_common_test_sources,
  files('abandon.c', 'group.c', 'host.c', 'layout.c', 'link.c', 'load.c',
        'main.c', 'memory.c', 'model.c', 'pasid.c', 'pcie.c', 'remote.c',
        'state.c', 'status.c'),
]
unit_build = {
  'include_directories': [sdxi_engine_inc, include_directories('../common')],
  'dependencies': dependency('glib-2.0'),
  'build_by_default': false,
}
unit_seed = '--seed=R02S00000000000000000000000000000001'
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

unit_test = executable('engine-test', unit_sources, kwargs: unit_build,
                       c_args: sanitizers, link_args: sanitizers,
                       override_options: ['optimization=1'])
test('engine', unit_test, args: unit_seed, suite: 'unit', protocol: 'tap',
     timeout: 600)
test('engine-moody', unit_test, args: [unit_seed, '--moody'], suite: 'unit',
     protocol: 'tap', timeout: 600)

# Only gcc has the gcov that this needs.
if not all_tests
  subdir_done()
endif

counted_test = executable('engine-counted', unit_sources, kwargs: unit_build,
                          c_args: '--coverage', link_args: '--coverage',
                          override_options: ['optimization=0'])
test('engine-lines', find_program('coverage.sh'),
     args: [counted_test, unit_seed], suite: 'coverage', timeout: 600)
