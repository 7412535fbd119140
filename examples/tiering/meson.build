# SPDX-License-Identifier: MIT
executable('sdxi-example-tiering', 'tiering.c', dependencies: sdxi_client_dep,
           install: true, install_rpath: sdxi_rpath, install_tag: 'examples')
