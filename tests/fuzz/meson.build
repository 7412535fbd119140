# SPDX-License-Identifier: MIT
# libFuzzer needs clang. Through env, only building a fuzzer needs it installed.
clang = ['env', 'clang']
root = meson.project_source_root()

# Each: runs in the short test, seconds in the long one, and options.
fuzzers = {
  'engine': [20000, 1200, ['-max_len=512', '-len_control=0']],
  'link': [10000, 600, ['-max_len=512', '-len_control=0']],
  'state': [15000, 600, ['-max_len=64', '-len_control=0']],
  'rules': [150000, 120, ['-dict=' + meson.current_source_dir() / 'rules.dict']],
}

foreach name, plan : fuzzers
  fuzzer = custom_target(
    'fuzz-' + name,
    input: [name + '.c', sdxi_engine_sources],
    output: 'fuzz-' + name,
    depend_files: 'fuzz.h',
    # It is built again whenever one of the engine's headers changes.
    depends: sdxi_engine,
    command: [clang, '-g', '-O1', '-Wall', '-Werror', '-fsanitize=fuzzer',
              sanitizers, '-I' + root / 'include', '-I' + root / 'engine',
              '-o', '@OUTPUT@', '@INPUT@'],
  )
  test('fuzz-' + name, fuzzer, suite: 'fuzz', timeout: 900,
       args: ['-seed=1', '-verbosity=0', '-print_funcs=0',
              '-runs=@0@'.format(plan[0]), plan[2]])
  test('fuzz-' + name + '-long', fuzzer, suite: 'soak', timeout: plan[1] + 600,
       args: ['-max_total_time=@0@'.format(plan[1]), plan[2]])
endforeach
