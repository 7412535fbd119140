# SPDX-License-Identifier: MIT
# What the driver's guest tests need and a shell cannot do.
foreach name : ['busy', 'crowd', 'reason']
  executable(
    'sdxi-test-' + name, name + '.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: sdxi_client_dep,
    install: true,
    install_tag: 'tests',
  )
endforeach
