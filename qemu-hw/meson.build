# SPDX-License-Identifier: GPL-2.0-or-later
subdir('engine')

system_ss.add(when: 'CONFIG_SDXI', if_true: sdxi_engine_needs)
system_ss.add(when: 'CONFIG_SDXI', if_true: sdxi_engine_sources + files(
  'aer.c',
  'ats.c',
  'capabilities.c',
  'debug.c',
  'device.c',
  'dma.c',
  'events.c',
  'group.c',
  'helpers.c',
  'history.c',
  'ioeventfd.c',
  'irqfd.c',
  'kasan.c',
  'link.c',
  'log.c',
  'migration.c',
  'op-groups.c',
  'pri.c',
  'properties.c',
  'ram.c',
  'seeds.c',
  'shadow.c',
  'site.c',
  'sriov.c',
  'stores.c',
  'strict.c',
  'tcg.c',
  'throttle.c',
  'timeline.c',
  'topology.c',
  'worker.c',
))
specific_ss.add(when: 'CONFIG_SDXI', if_true: files('vcpu.c'))
