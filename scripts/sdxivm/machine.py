# SPDX-License-Identifier: MIT
"""The virtual machine, as QEMU's arguments."""

import os
import re
from pathlib import Path

from .options import Options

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
    "nokaslr", "kunit.enable=1")


def functions(options: Options) -> list[str]:
    """The value of each function's -device option."""
    devices = []
    for number, extra in enumerate(options.devices):
        bus = "" if re.search(r"(^|,)bus=", extra) else f"bus=port{number}"
        devices.append(",".join(filter(None, (
            "sdxi", f"id=sdxi{number}", bus, extra))))
    return devices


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


def arguments(options: Options) -> list[str]:
    iommu, iommu_option = IOMMUS[options.iommu]
    args = [
        "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
        "-machine", "q35,sata=off,smbus=off", *accelerator(options.accel),
        # Linux turns shared virtual addressing off under five-level paging.
        "-cpu", "max,la57=off", "-smp", "2", "-m", "2G",
        # Native PCIe hot-plug, as on real machines.
        "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
        "-d", "guest_errors",
        "-append", " ".join((*KERNEL_OPTIONS, iommu_option, *options.append))]
    if iommu:
        args += ["-device", iommu]
    for number, function in enumerate(functions(options)):
        args += ["-device", f"pcie-root-port,id=port{number},chassis=1,"
                 f"slot={number + 1},io-reserve=0", "-device", function]
    if options.trace:
        args += ["-trace", options.trace]
    return args
