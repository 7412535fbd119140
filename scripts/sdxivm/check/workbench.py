# SPDX-License-Identifier: MIT
"""What all the guests of one check share: the builds, and the driver."""

from collections import deque
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..build import qemu, user_modules
from ..files import ROOT
from ..guest.initramfs import module_name
from ..messages import Failure
from ..run import layout, module_parameters, parts
from ..run import options as vm
from . import command, payload, scenarios
from .boots import Boots
from .coverage import Coverage
from .machines import DEFAULT, Machine
from .options import Options
from .results import Job

OUR_DRIVER = ROOT / "linux-driver"
# These modules are not under test. The first helps the device to watch the
# guest's memory.
HELPER_MODULES = ("sdxi_kasan", "vfio_pci")
LATEST_JOBS = 8


class Workbench:
    def __init__(self, options: Options) -> None:
        """Build what is missing."""
        self.options = options
        # This holds the ID of each of the latest jobs' hangs, or "" for none.
        self.latest_hangs: deque[str] = deque(maxlen=LATEST_JOBS)
        self.promises = scenarios.promises()
        base = self.vm_options(DEFAULT.changed_by(options.machine()))
        if base.asks_for_properties():
            qemu.main(["-device", "sdxi,help"])
        layout.root_ports(base)
        modules = options.modules or ([OUR_DRIVER] if options.coverage else [])
        self.parts = built = parts.build(replace(
            base, modules=modules, driver=options.driver and not modules,
            kconfig=[*options.kconfig, *base.kconfig], kernel=options.kernel,
            copies=self.copies(), coverage=bool(options.coverage)))
        module_parameters.check(base.append, built.contents.modules)

        helpers = [path for path in built.load
                   if module_name(path) in HELPER_MODULES]
        drivers = [path for path in built.load if path not in helpers]
        self.drivers = list(map(module_name, drivers))
        # The guest needs none of the project's other modules.
        built.contents.modules = [
            path for path in built.contents.modules
            if built.sources.get(path) != ROOT or path in built.load
            or module_name(path) == "sdxi"]
        folder = scenarios.FOLDER / "kmod"
        for path in user_modules.build(folder, built.kernel, None, {}):
            built.contents.modules.append(path)
            built.sources[path] = folder

        booted = list(dict.fromkeys((*built.kernel.modules(), *helpers)))
        self.boots = Boots(built, booted, helpers)
        self.payload = payload.main_archive(
            built.contents, "*" if options.command else "sdxi-check-*",
            built.sources, booted)
        self.coverage: Coverage | None = None
        if options.coverage:
            self.coverage = Coverage(options.coverage, {
                path.parent: built.sources[path] for path in drivers
                if path in built.sources}, options.architecture.tool("gcov"))

    def copies(self) -> list[Path]:
        named: dict[str, Path] = {}
        for path in (*self.options.copies,
                     *command.files_to_copy(self.options.command,
                                            self.options.copies)):
            if not named.setdefault(path.name, path).samefile(path):
                raise Failure(f"two files are named '{path.name}'", 2)
        return list(named.values())

    @cached_property
    def kernel_payload(self) -> bytes:
        return payload.kernel_archive(self.parts.kernel.image)

    def machine(self, job: Job) -> Machine:
        return DEFAULT.changed_by(job.scenario.machine.with_seed(
            job.seed)).changed_by(self.options.machine())

    def vm_options(self, machine: Machine) -> vm.Options:
        """A kernel that is already configured is taken as it is."""
        kernel = self.options.kernel
        debug = self.options.debug_kernel and not (
            kernel and (kernel / ".config").exists())
        return replace(vm.parse(machine.words()), debug_kernel=debug,
                       allowed=self.options.allowed)
