# SPDX-License-Identifier: MIT
"""The virtual machine, as QEMU's arguments."""

import os
from collections.abc import Callable
from pathlib import Path

from ..architecture import VTD_ON, Architecture
from ..guest import examine
from ..guest.session import Session
from . import folders, layout, module_parameters
from .layout import Function
from .options import Options

RAM_MIB = 2048
KERNEL_OPTIONS = (
    "printk.time=1", "printk.devkmsg=on", "log_buf_len=4M",
    # A dead kernel ends QEMU.
    "oops=panic", "panic=-1", *examine.KERNEL_OPTIONS,
    # A busy host must not look like a stalled processor.
    "rcupdate.rcu_cpu_stall_timeout=120",
    # Without ASPM, a kernel does not ask the firmware for hot-plug and AER.
    "pcie_ports=native",
    # Firmware leaves no room for the BARs of VFs.
    "pci=realloc",
    "nokaslr", "kunit.enable=1", "kunit.autorun=1")
# With these, vfio-pci takes every function of the SDXI class, and offers VFs.
VFIO_OPTIONS = ("vfio_pci.ids=ffffffff:ffffffff:ffffffff:ffffffff:120100:"
                "ffffff", "vfio_pci.enable_sriov=1")


def cxl(ways: int) -> list[str]:
    """A host bridge, and type 3 devices that hold 512 MiB between them."""
    args = ["-machine", "cxl=on,cxl-fmw.0.targets.0=cxl,cxl-fmw.0.size=4G",
            "-device", "pxb-cxl,id=cxl,bus=pcie.0,bus_nr=192"]
    for n in range(ways):
        args += [
            "-object", f"memory-backend-ram,id=cxlram{n},size={512 // ways}M",
            "-device", f"cxl-rp,id=cxlport{n},bus=cxl,port={n},chassis=2,"
            f"slot={n}",
            "-device", f"cxl-type3,bus=cxlport{n},volatile-memdev=cxlram{n}"]
    return args


def memory(options: Options) -> list[str]:
    """A NUMA node for each kind, which scripts/guest/set-up-memory completes.

    These arguments go last, since a later device would default to the CXL
    bridge's bus.
    """
    if not options.memory:
        return []
    nodes = 2 if "numa" in options.memory else 1
    args = []
    for n in range(nodes):
        args += ["-object", f"memory-backend-ram,id=node{n},"
                 f"size={RAM_MIB // nodes}M", "-numa", f"node,memdev=node{n}"]
    if "nvdimm" in options.memory:
        args += ["-machine", "nvdimm=on", "-m", "slots=1,maxmem=64G",
                 "-object", "memory-backend-ram,id=nvram,size=512M",
                 "-numa", "node",
                 "-device", f"nvdimm,memdev=nvram,node={nodes}"]
    for kind, ways in ("cxl", 1), ("cxl-interleaved", 2):
        if kind in options.memory:
            args += cxl(ways)
    return args


def has_kvm(architecture: Architecture, cpuinfo: str) -> bool:
    return (architecture.is_native and os.access("/dev/kvm", os.R_OK | os.W_OK)
            and bool(architecture.kvm_cpuinfo.search(cpuinfo)))


def accelerator(options: Options) -> str:
    if options.accel == "kvm" or (not options.accel and has_kvm(
            options.architecture, Path("/proc/cpuinfo").read_text())):
        return options.architecture.kvm
    return "tcg,thread=multi"


def device_options(options: Options, session: Session) -> list[str]:
    """The arguments for the QEMU that has the functions.

    -global reaches those that are plugged in later, and yields to --device.
    """
    args = ["-d", "guest_errors"]
    if options.trace:
        args += ["-trace", options.trace]
    if options.findings != "off":
        args += ["-global", "sdxi.strict=on"]
    if options.timeline:
        args += ["-global", "sdxi.timeline=on"]
    if options.findings != "off" or options.timeline:
        args += ["-global", "sdxi.events=events",
                 *session.event_pipe.chardev("events")]
    return args


def arguments(options: Options, own: list[str], functions: list[Function],
              device: Callable[[Function], str]) -> list[str]:
    """The whole machine, around the session's own arguments.

    device() gives the value of -device for a function. The user's arguments
    follow ours, so that they override them.
    """
    architecture = options.architecture
    iommu = architecture.iommus[options.iommu]
    # Of the IOMMUs that --qemu may bring, only VT-d has to be turned on.
    own_vtd = any("intel-iommu" in each for each in options.qemu_devices())
    kernel_options = (*architecture.kernel_options, *KERNEL_OPTIONS,
                      *iommu.kernel_options, *(VTD_ON if own_vtd else ()),
                      *(VFIO_OPTIONS if options.vfio else ()),
                      *map(module_parameters.normalized, options.append))
    args = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
            *architecture.board, "-accel", accelerator(options),
            "-smp", "2", "-m", f"{RAM_MIB}M",
            "-append", " ".join(kernel_options), *iommu.qemu_arguments,
            *layout.root_ports(options), *folders.arguments(options), *own]
    if options.debug_kernel:
        args += ["-device", f"sdxi-kasan,bus={layout.ROOT_BUS},"
                 f"addr={architecture.spare_function}"]
    late = []
    for function in functions:
        if layout.needs_users_devices(function, options):
            late += ["-device", device(function)]
        else:
            args += ["-device", device(function)]
    return [*args, *options.qemu, *late, *memory(options)]
