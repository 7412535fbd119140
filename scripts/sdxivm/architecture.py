# SPDX-License-Identifier: MIT
"""Everything that depends on the guest's instruction set."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Iommu:
    """One choice of --iommu."""

    qemu_arguments: tuple[str, ...] = ()
    kernel_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Architecture:
    # This is the name that uname and QEMU use.
    name: str
    # These paths in a Linux tree are the port's folder and its boot image.
    linux_folder: str
    linux_image: str
    # These arguments of QEMU choose the board and its processors.
    board: tuple[str, ...]
    # The board leaves these slots of the root bus empty.
    free_slots: range
    # This address on the root bus is free too, and outside those slots.
    spare_function: str
    kernel_options: tuple[str, ...]
    iommus: Mapping[str, Iommu]
    # -accel takes this value for KVM, which works if /proc/cpuinfo matches.
    kvm: str
    kvm_cpuinfo: re.Pattern[str]
    # This tells whether a suspended guest has set an alarm that will wake it.
    # Its argument runs a command of QEMU's human monitor.
    has_wake_alarm: Callable[[Callable[[str], str]], bool]
    # This command of the human monitor lets the console's UART interrupt
    # when it receives something.
    enable_console_interrupt: str

    @property
    def linux_image_name(self) -> str:
        """The image's file name, which is also its target for make."""
        return self.linux_image.rpartition("/")[2]

    @property
    def qemu_target(self) -> str:
        return f"{self.name}-softmmu"

    @property
    def qemu_binary(self) -> str:
        return f"qemu-system-{self.name}"


VTD = "intel-iommu,intremap=on,aw-bits=48"
VTD_SVA = (f"{VTD},scalable-mode=on,fsts=on,pasid-bits=20,svm=on,"
           "device-iotlb=on")
# SeaBIOS puts ACPI's PM1 Enable register, which holds RTC_EN, at this port.
PM1_ENABLE_PORT = 0x602
PM1_RTC_ENABLE = 1 << 10


def has_acpi_wake_alarm(monitor: Callable[[str], str]) -> bool:
    value = monitor(f"i /h {PM1_ENABLE_PORT:#x}").split()[-1]
    return bool(int(value, 16) & PM1_RTC_ENABLE)


X86_64 = Architecture(
    name="x86_64",
    linux_folder="arch/x86",
    linux_image="arch/x86/boot/bzImage",
    board=(
        "-machine", "q35,sata=off,smbus=off",
        # Linux turns shared virtual addressing off under five-level paging.
        "-cpu", "max,la57=off",
        # Hot-plug is PCI Express's own, as on real machines, and not ACPI's.
        "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"),
    free_slots=range(0x01, 0x1f),
    spare_function="1f.7",
    kernel_options=(
        "console=ttyS0",
        # A busy host must not look like a broken timer.
        "no_timer_check", "tsc=reliable"),
    iommus={
        "none": Iommu(),
        "dma": Iommu(("-device", VTD), ("intel_iommu=on",)),
        "sva": Iommu(("-device", VTD_SVA), ("intel_iommu=on,sm_on",)),
        # Without dma-remap, QEMU's model translates nothing.
        # Left to itself, its PCI function would take the first slot.
        "amd": Iommu((
            "-device", "AMDVI-PCI,id=amdvi,addr=1f.6",
            "-device", "amd-iommu,pci-id=amdvi,intremap=on,dma-remap=on"))},
    # Interrupt remapping needs the I/O APIC to be QEMU's.
    kvm="kvm,kernel-irqchip=split",
    # Some cloud machines have a KVM made of software (PVM), with neither VT-x
    # nor AMD-V. It stops an ordinary kernel with an emulation failure.
    kvm_cpuinfo=re.compile(r"^flags\b.* (vmx|svm)\b", re.M),
    has_wake_alarm=has_acpi_wake_alarm,
    # This sets RDI and RLSI in the first 8250's Interrupt Enable Register.
    enable_console_interrupt="o /b 0x3f9 0x5")

# The scripts build and boot this architecture.
GUEST = X86_64
