# SPDX-License-Identifier: MIT
foreach name : ['copy', 'counter', 'share']
  executable(
    'sdxi-example-' + name, name + '.c',
    dependencies: [sdxi_client_dep, dependency('threads')],
    install: true,
    install_tag: 'examples',
  )
endforeach
