# SPDX-License-Identifier: MIT
executable('sdxi-example-tiering', 'tiering.c', dependencies: sdxi_client_dep,
           install: true, install_tag: 'examples')
