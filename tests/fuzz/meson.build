# SPDX-License-Identifier: MIT
# libFuzzer needs clang. Through env, only building a fuzzer needs it installed.
clang = ['env', 'clang']
root = meson.project_source_root()

# Each: runs in the short test, seconds in the long one, and options.
fuzzers = {
  'engine': [6000, 1200, ['-max_len=512', '-len_control=0']],
  'link': [5000, 600, ['-max_len=512', '-len_control=0']],
  'state': [8000, 600, ['-max_len=64', '-len_control=0']],
  'rules': [75000, 120, ['-dict=' + meson.current_source_dir() / 'rules.dict']],
}

fuzz_compile = [clang, '-g', '-O1', '-Wall', '-Werror', sanitizers,
                '-I' + root / 'include', '-I' + root / 'engine',
                '-o', '@OUTPUT@', '@INPUT@']

# The fuzzers share one instrumented copy of the engine.
fuzz_engine = []
foreach source : sdxi_engine_sources + files('../common/test-plugin.c')
  object = fs.relative_to(source, root).underscorify() + '.o'
  fuzz_engine += custom_target(
    input: source,
    output: object,
    depfile: object + '.d',
    command: [fuzz_compile, '-fsanitize=fuzzer-no-link', '-c',
              '-MD', '-MF', '@DEPFILE@'],
  )
endforeach

foreach name, plan : fuzzers
  fuzzer = custom_target(
    'fuzz-' + name,
    input: [name + '.c', fuzz_engine],
    output: 'fuzz-' + name,
    depend_files: 'fuzz.h',
    command: [fuzz_compile, '-fsanitize=fuzzer', '-lisal'],
  )
  test('fuzz-' + name, fuzzer, suite: 'fuzz', timeout: 900,
       args: ['-seed=1', '-verbosity=0', '-print_funcs=0',
              '-runs=@0@'.format(plan[0]), plan[2]])
  test('fuzz-' + name + '-long', fuzzer, suite: 'soak', timeout: plan[1] + 600,
       args: ['-max_total_time=@0@'.format(plan[1]), plan[2]])
endforeach
