# SPDX-License-Identifier: MIT
# Every script here is a test. scripts/vm bounds the time of each boot.
guest_scripts = run_command('sh', '-c', 'cd "$0" && ls *.sh',
                            meson.current_source_dir(), check: true)

foreach script : guest_scripts.stdout().split()
  soak = script.startswith('soak')
  slow = fs.read(script).contains('--debug-kernel')
  test(
    script.substring(0, -3), launch,
    args: ['guest-test', meson.current_source_dir() / script],
    suite: soak ? 'soak' : 'guest',
    protocol: 'tap',
    timeout: 0,
    is_parallel: not soak,
    # The longest start first, so that the run does not end on one core.
    priority: slow ? 20 : 5,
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
