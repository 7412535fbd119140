# SPDX-License-Identifier: MIT
# A plain build has the tests that need only a C compiler and GLib. scripts/test
# names a Linux tree, and gets them all.
all_tests = get_option('linux_source') != ''
if not dependency('glib-2.0', required: all_tests).found()
  warning('There are no tests, because GLib is missing.')
  subdir_done()
endif

subdir('client')
subdir('common')
subdir('unit')
if not all_tests
  subdir_done()
endif

subdir('bench')
subdir('fuzz')
subdir('kselftest')
subdir('programs')

foreach shard : ['common', 'device', 'state']
  test('qtest-' + shard, launch, args: ['qtest', '--tap', '-k', shard],
       suite: 'qtest', protocol: 'tap', timeout: 1800, priority: 10)
endforeach
test('qtest-asan', launch, args: ['qtest', '--asan', '--tap', '-k'],
     suite: 'soak', protocol: 'tap', timeout: 0)

subdir('guest')
subdir('lint')
subdir('scripts')
