# SPDX-License-Identifier: MIT
"""For gdb: load each module's symbols just before its init function runs."""

import gdb


class ModuleSymbols(gdb.Breakpoint):
    def __init__(self, paths: dict[str, str]) -> None:
        # The breakpoint is in hardware, since the kernel is not in memory yet.
        super().__init__("*do_init_module", gdb.BP_HARDWARE_BREAKPOINT,
                         internal=True)
        self.paths = paths
        self.loaded: set[str] = set()

    def stop(self) -> bool:
        is_arm = gdb.selected_inferior().architecture().name() == "aarch64"
        first_argument = "$x0" if is_arm else "$rdi"
        module = gdb.parse_and_eval(f"(struct module *){first_argument}")
        path = self.paths.get(module["name"].string())
        if not path:
            return False
        quoted = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
        if path in self.loaded:
            gdb.execute(f"remove-symbol-file {quoted}", to_string=True)
        self.loaded.add(path)

        command = f"add-symbol-file {quoted}"
        sections = module["sect_attrs"]["grp"]["bin_attrs"]
        while section := sections.dereference():
            name = section["attr"]["name"].string()
            if name not in (".symtab", ".strtab"):
                command += f" -s {name} {int(section['private']):#x}"
            sections += 1
        gdb.execute(command, to_string=True)
        print(f"Loaded the symbols of {path}")
        return False
