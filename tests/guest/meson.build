# SPDX-License-Identifier: MIT
# Every script here is a test. scripts/vm bounds the time of each boot.
guest_scripts = run_command('sh', '-c', 'cd "$0" && ls *.sh',
                            meson.current_source_dir(), check: true)
long_guest_scripts = ['dmatest.sh', 'driver-recovery.sh', 'sriov-vfs.sh',
                      'user-kselftests.sh']

foreach script : guest_scripts.stdout().split()
  soak = script.startswith('soak')
  # The longest tests start first, so that the run does not end on one core.
  priority = 5
  if fs.read(script).contains('--debug-kernel')
    priority = 20
  elif script in long_guest_scripts
    priority = 10
  endif
  test(
    script.substring(0, -3), launch,
    args: ['guest-test', meson.current_source_dir() / script],
    suite: soak ? 'soak' : 'guest',
    protocol: 'tap',
    timeout: 0,
    is_parallel: not soak,
    priority: priority,
  )
endforeach

# Programs for those scripts to run.
foreach name, source : {
  'load': 'migrate-load.c',
  'memory': 'memory-check.c',
}
  executable('sdxi-test-' + name, source, c_args: '-D_GNU_SOURCE',
             dependencies: [sdxi_client_dep, dependency('threads')],
             install: true, install_tag: 'tests')
endforeach
