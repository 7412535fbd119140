# SPDX-License-Identifier: MIT
"""The virtual machine, as QEMU's arguments."""

import os
import re
from pathlib import Path

from .options import Options

RAM_MIB = 2048
NODE_SHIFT = 12  # in an sfunc
VTD = "intel-iommu,intremap=on,aw-bits=48"
# --iommu -> (QEMU's device, the kernel's option).
IOMMUS = {
    "none": ("", ""),
    "dma": (VTD, "intel_iommu=on"),
    "sva": (VTD + ",scalable-mode=on,fsts=on,pasid-bits=20,svm=on,"
            "device-iotlb=on", "intel_iommu=on,sm_on"),
}
KERNEL_OPTIONS = (
    "console=ttyS0", "printk.time=1", "printk.devkmsg=on", "log_buf_len=4M",
    # A dead kernel ends QEMU.
    "oops=panic", "panic=-1",
    # A busy host must not look like broken hardware.
    "no_timer_check", "tsc=reliable", "rcupdate.rcu_cpu_stall_timeout=120",
    # Without ASPM, a kernel does not ask the firmware for hot-plug and AER.
    "pcie_ports=native",
    # SeaBIOS leaves no room for the BARs of VFs.
    "pci=realloc",
    "nokaslr", "kunit.enable=1", "kunit.autorun=1")


def quoted(path: Path) -> str:
    return str(path).replace(",", ",,")


def functions(options: Options, node: int | None) -> list[str]:
    """The value of each function's -device option."""
    devices = []
    for number, extra in enumerate(options.devices):
        own = ["sdxi", f"id=sdxi{number}"]
        if not re.search(r"(^|,)bus=", extra):
            own.append(f"bus=port{number}")
        if node is not None:
            own.append(f"sfunc={node << NODE_SHIFT | number + 1:#x}")
            own += ["link=link"] * (number == 0)
        devices.append(",".join(filter(None, (*own, extra))))
    return devices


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
    """A NUMA node for each kind: guest/set-up-memory is the guest's side.

    These go last, since a later device would default to the CXL bridge's bus.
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


def has_kvm(cpuinfo: str) -> bool:
    # Some cloud machines have a KVM made of software (PVM), with neither VT-x
    # nor AMD-V. It stops an ordinary kernel with an emulation failure.
    return (os.access("/dev/kvm", os.R_OK | os.W_OK)
            and bool(re.search(r"^flags\b.* (vmx|svm)\b", cpuinfo, re.M)))


def accelerator(asked: str | None) -> list[str]:
    if asked == "kvm" or (
            not asked and has_kvm(Path("/proc/cpuinfo").read_text())):
        # Interrupt remapping needs the I/O APIC to be QEMU's.
        return ["-accel", "kvm,kernel-irqchip=split"]
    return ["-accel", "tcg,thread=multi"]


def tracing(options: Options) -> list[str]:
    """For the QEMU that has the functions."""
    trace = ["-trace", options.trace] if options.trace else []
    return ["-d", "guest_errors", *trace]


def arguments(options: Options, devices: list[str]) -> list[str]:
    iommu, iommu_option = IOMMUS[options.iommu]
    args = [
        "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
        "-machine", "q35,sata=off,smbus=off", *accelerator(options.accel),
        # Linux turns shared virtual addressing off under five-level paging.
        "-cpu", "max,la57=off", "-smp", "2", "-m", f"{RAM_MIB}M",
        # Native PCIe hot-plug, as on real machines.
        "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
        "-append", " ".join((*KERNEL_OPTIONS, iommu_option, *options.append))]
    if iommu:
        args += ["-device", iommu]
    for number, function in enumerate(devices):
        args += ["-device", f"pcie-root-port,id=port{number},chassis=1,"
                 f"slot={number + 1},io-reserve=0", "-device", function]
    return args
