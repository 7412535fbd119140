# SPDX-License-Identifier: MIT
# The scenarios run these programs in the guest.
executable(
  'sdxi-check-user',
  'user/context.c', 'user/copies.c', 'user/faults.c', 'user/groups.c',
  'user/keys.c', 'user/lifetimes.c', 'user/main.c', 'user/memory.c',
  'user/requests.c', 'user/strangers.c', 'user/verdict.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: sdxi_inc,
  install: get_option('guest'),
)
executable('sdxi-check-kexec', 'kexec.c', c_args: '-D_GNU_SOURCE',
           install: get_option('guest'))
