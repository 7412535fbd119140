# SPDX-License-Identifier: MIT
subdir('bench')
subdir('client')
subdir('common')
subdir('unit')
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
