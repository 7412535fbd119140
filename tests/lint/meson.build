# SPDX-License-Identifier: MIT
foreach check : ['checkpatch-linux', 'checkpatch-qemu', 'clang-format',
                 'clang-tidy', 'flake8', 'links', 'mypy', 'shell-status',
                 'shellcheck', 'sparse', 'spdx']
  test(check, launch, args: ['lint', check], suite: 'lint', timeout: 1800)
endforeach
test('layers', find_program('layers.py'), suite: 'lint')
