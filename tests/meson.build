# SPDX-License-Identifier: MIT
subdir('bench')
subdir('client')
subdir('common')
subdir('unit')
subdir('fuzz')
subdir('kselftest')
subdir('programs')

test('qtest', launch, args: ['qtest', '--tap', '-k'], suite: 'qtest',
     protocol: 'tap', timeout: 1800, priority: 10)
test('qtest-asan', launch, args: ['qtest', '--asan', '--tap', '-k'],
     suite: 'soak', protocol: 'tap', timeout: 0)

subdir('guest')
subdir('lint')
subdir('scripts')
