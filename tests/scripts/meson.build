# SPDX-License-Identifier: MIT
# The name of each test, and what run.py runs for it.
script_tests = {
  'cache': 'test_cache',
  'checkers': 'test_checkers',
  'ending': 'test_running.Ending',
  'options': 'test_options',
  'own-kernel': 'test_own_code.Kernels',
  'own-module': 'test_own_code.Modules',
  'running': 'test_running.Running',
  'tutorial': 'test_tutorial',
}

foreach name, tests : script_tests
  test(name, find_program('/usr/bin/python3'), args: [files('run.py'), tests],
       suite: 'scripts', protocol: 'tap', timeout: 0, priority: 5)
endforeach
