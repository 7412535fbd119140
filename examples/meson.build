# SPDX-License-Identifier: MIT
sdxi_examples = []
foreach name : ['copy', 'counter', 'share', 'remote', 'vfio']
  sdxi_examples += executable(
    'sdxi-example-' + name, name + '.c',
    dependencies: [sdxi_client_dep, dependency('threads')],
    install: true,
    install_rpath: sdxi_rpath,
    install_tag: 'examples',
  )
endforeach
