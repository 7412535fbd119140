# SPDX-License-Identifier: MIT
# What is installed besides the library and the programs.
install_data('60-sdxi.rules', install_dir: 'lib/udev/rules.d')
install_data('sdxi.conf', install_dir: 'lib/sysusers.d')
install_data('completions/sdxictl', 'completions/sdxi-check',
             'completions/sdxi-vm',
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_man('sdxi-check.1', 'sdxi-vm.1')
foreach page : ['sdxi-cache.1', 'sdxi-qemu.1']
  install_symlink(page, pointing_to: 'sdxi-vm.1',
                  install_dir: get_option('mandir') / 'man1')
endforeach

# The commands build from a copy of the checkout, less its tests.
home = get_option('libexecdir') / 'sdxi'
foreach folder : ['check', 'docs', 'engine', 'examples', 'include', 'lib',
                  'linux-driver', 'packaging', 'qemu-hw', 'tools']
  install_subdir('..' / folder, install_dir: home)
endforeach
install_subdir('../scripts', install_dir: home,
               exclude_files: ['add-to-linux', 'bench', 'package', 'test'])
install_data('../LICENSE', '../meson.build', '../meson.options',
             install_dir: home)

foreach link, target : {
  get_option('bindir') / 'sdxi-cache': 'scripts/cache',
  get_option('bindir') / 'sdxi-check': 'scripts/check',
  get_option('bindir') / 'sdxi-qemu': 'scripts/qemu',
  get_option('bindir') / 'sdxi-vm': 'scripts/vm',
  get_option('datadir') / 'doc/sdxi-vm/manual': 'docs',
}
  folder = fs.parent(link)
  install_symlink(
    fs.name(link), install_dir: folder, install_tag: 'vm',
    pointing_to: fs.relative_to(get_option('prefix') / home / target,
                                get_option('prefix') / folder),
  )
endforeach

if get_option('prebuilt')
  custom_target(
    output: 'prebuilt',
    command: [launch, 'prebuild', '@OUTPUT@'],
    build_always_stale: true,
    console: true,
    install: true,
    install_dir: home,
  )
endif
