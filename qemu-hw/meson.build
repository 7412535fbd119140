# SPDX-License-Identifier: GPL-2.0-or-later
subdir('engine')

system_ss.add(when: 'CONFIG_SDXI', if_true: sdxi_engine_sources + files(
  'aer.c',
  'ats.c',
  'capabilities.c',
  'debug.c',
  'device.c',
  'dma.c',
  'group.c',
  'kasan.c',
  'link.c',
  'log.c',
  'migration.c',
  'pri.c',
  'properties.c',
  'ram.c',
  'seeds.c',
  'shadow.c',
  'sriov.c',
  'stores.c',
  'strict.c',
  'tcg.c',
  'throttle.c',
  'topology.c',
  'worker.c',
))
