# SPDX-License-Identifier: MIT
# The name of each test, and what run.py runs for it.
script_tests = {
  'cache': 'test_cache',
  'check-guests': 'test_check_guests',
  'check-planning': 'test_check_planning',
  'check-reports': 'test_check_reports',
  'checkers': 'test_checkers',
  'diagnosis': 'test_diagnosis',
  'driver-options': 'test_driver_options',
  'ending': 'test_running.Ending',
  'evidence': 'test_evidence',
  'install': 'test_install.Prebuilt',
  'library': 'test_library.Native',
  'mutant-edits': 'test_mutants.Edits',
  'mutant-sample': 'test_mutants.Sample',
  'options': 'test_options',
  'own-kernel': 'test_own_code.Kernels',
  'own-module': 'test_own_code.Modules',
  'packages': 'test_packages',
  'plugins': 'test_plugins',
  'running': 'test_running.Running',
  'scenarios': 'test_scenarios.Quick',
  'sources': 'test_sources',
  'surroundings': 'test_surroundings',
  'trees': 'test_trees.Editing',
  'tutorial': 'test_tutorial',
  'tutorial-dma': 'test_tutorial_dma.Driver',
  'verdicts': 'test_verdicts',
  'vfio': 'test_vfio.Example',
}
script_soaks = {
  'archive': 'test_archive',
  'arm64': 'test_arm64.Guests',
  'arm64-check': 'test_arm64.Check',
  'arm64-library': 'test_library.Cross',
  'debian': 'test_debian',
  'install-source': 'test_install.FromSource',
  'kconfig': 'test_own_code.KernelWithMore',
  'linux-lts': 'test_own_code.LongTermKernel',
  'mistakes': 'test_mutants.Mistakes',
  'scenarios-all': 'test_scenarios.All',
  'trees-build': 'test_trees.Building',
  'tutorial-dma-page': 'test_tutorial_dma.Page',
  'vfio-check': 'test_vfio.Check',
  'vfio-selftests': 'test_vfio.Selftests',
}
# These start early, so that the run does not end on one core.
long_script_tests = ['diagnosis', 'ending', 'install', 'own-module', 'running',
                     'tutorial']

foreach name, tests : script_tests + script_soaks
  priority = name in long_script_tests ? 10 : 5
  test(name, find_program('/usr/bin/python3'), args: [files('run.py'), tests],
       suite: name in script_soaks ? 'soak' : 'scripts', protocol: 'tap',
       timeout: 0, priority: name == 'scenarios' ? 20 : priority)
endforeach
test('mutants', launch, args: ['mutants'], suite: 'soak', protocol: 'tap',
     timeout: 0, is_parallel: false)
