# SPDX-License-Identifier: MIT
"""Everything that depends on the guest's instruction set."""

import platform
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

# This runs a command of QEMU's human monitor, and returns what it prints.
HumanMonitor = Callable[[str], str]


@dataclass(frozen=True)
class Iommu:
    """One choice of --iommu."""

    qemu_arguments: tuple[str, ...] = ()
    kernel_options: tuple[str, ...] = ()
    # This is set if there is an IOMMU, as VFIO needs.
    translates: bool = True


@dataclass(frozen=True, eq=False)
class Architecture:
    # This is the name that Linux's make and --arch use.
    name: str
    # This is the name that uname, gcc and QEMU use.
    machine: str
    debian_name: str
    elf_machine: int
    # The ABI fixes this path of the program that loads shared libraries.
    loader: str

    # These paths in a Linux tree are the port's folder and its boot image.
    linux_folder: str
    linux_image: str
    # Such an image has these bytes at this offset.
    linux_image_magic: tuple[int, bytes]
    # Each page size is given with the option of Linux that chooses it, if any.
    page_sizes: Mapping[str, str]
    kernel_options: tuple[str, ...]

    # Our QEMU is built with these options too, and these packages of Debian.
    qemu_features: tuple[str, ...]
    qemu_packages: tuple[str, ...]
    # No guest boots without these firmware files.
    firmware: tuple[str, ...]
    # These arguments of QEMU choose the board and its processors.
    board: tuple[str, ...]
    # The board leaves these slots of the root bus empty.
    free_slots: range
    # This address on the root bus is free too, and outside those slots.
    spare_function: str
    # The first of these is the default.
    iommus: Mapping[str, Iommu]
    # The board cannot do these options of scripts/vm.
    lacks: tuple[str, ...]
    # -accel takes this value for KVM, which works if /proc/cpuinfo matches.
    kvm: str
    kvm_cpuinfo: re.Pattern[str]

    # This is set if QEMU can send the board an NMI.
    has_nmi: bool
    # This tells whether a guest in S3 has set an alarm that will wake it.
    has_wake_alarm: Callable[[HumanMonitor], bool]
    # These commands of the human monitor let the console's UART interrupt.
    enable_console_interrupt: tuple[str, ...]

    @property
    def is_native(self) -> bool:
        """Whether the guest can run the host's own programs."""
        return self.machine == platform.machine()

    @property
    def default_iommu(self) -> str:
        return next(iter(self.iommus))

    @property
    def suffix(self) -> str:
        """This tells its builds from those for the host's own kind."""
        return "" if self.is_native else f"-{self.name}"

    @property
    def triplet(self) -> str:
        return f"{self.machine}-linux-gnu"

    def tool(self, name: str) -> str:
        """The command of gcc or binutils that works on the guest's code."""
        return name if self.is_native else f"{self.triplet}-{name}"

    @property
    def linux_image_name(self) -> str:
        """The image's file name, which is also its target for make."""
        return self.linux_image.rpartition("/")[2]

    @property
    def make_variables(self) -> tuple[str, ...]:
        """Linux's make needs these to build for the guest."""
        return () if self.is_native else (f"ARCH={self.name}",
                                          f"CROSS_COMPILE={self.tool('')}")

    @property
    def qemu_target(self) -> str:
        return f"{self.machine}-softmmu"

    @property
    def qemu_binary(self) -> str:
        return f"qemu-system-{self.machine}"


NO_IOMMU = {"none": Iommu(translates=False),
            # Left to itself, arm64 would shrink the pool from 32 MiB to 1.
            "bounce": Iommu((), ("swiotlb=16384,force",), translates=False)}
VTD_ON = ("intel_iommu=on,sm_on",)
VTD = "intel-iommu,intremap=on,aw-bits=48"
VTD_SVA = (f"{VTD},scalable-mode=on,fsts=on,pasid-bits=20,svm=on,"
           "device-iotlb=on")
# SeaBIOS puts ACPI's PM1 Enable register, which holds RTC_EN, at this port.
PM1_ENABLE_PORT = 0x602
PM1_RTC_ENABLE = 1 << 10


def has_acpi_wake_alarm(monitor: HumanMonitor) -> bool:
    value = monitor(f"i /h {PM1_ENABLE_PORT:#x}").split()[-1]
    return bool(int(value, 16) & PM1_RTC_ENABLE)


X86_64 = Architecture(
    name="x86_64", machine="x86_64", debian_name="amd64", elf_machine=62,
    loader="/lib64/ld-linux-x86-64.so.2",
    linux_folder="arch/x86",
    linux_image="arch/x86/boot/bzImage",
    linux_image_magic=(0x202, b"HdrS"),
    page_sizes={"4k": ""},
    kernel_options=(
        "console=ttyS0",
        # A busy host must not look like a broken timer.
        "no_timer_check", "tsc=reliable",
        "unknown_nmi_panic"),
    qemu_features=("--enable-multiprocess", "--enable-vfio-user-server",
                   "-Dlibvfio-user:default_library=static"),
    qemu_packages=(),
    firmware=("bios-256k.bin", "kvmvapic.bin", "linuxboot_dma.bin"),
    board=(
        "-machine", "q35,sata=off,smbus=off",
        # Linux turns shared virtual addressing off under five-level paging.
        "-cpu", "max,la57=off",
        # Hot-plug is PCI Express's own, as on real machines, and not ACPI's.
        "-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"),
    free_slots=range(0x01, 0x1f),
    spare_function="1f.7",
    iommus={
        "sva": Iommu(("-device", VTD_SVA), VTD_ON),
        "dma": Iommu(("-device", VTD), ("intel_iommu=on",)),
        # Without dma-remap, QEMU's model translates nothing.
        # Left to itself, its PCI function would take the first slot.
        # Linux remaps interrupts only if it finds the southbridge.
        "amd": Iommu((
            "-device", "amd-fch,addr=14",
            "-device", "AMDVI-PCI,id=amdvi,addr=1f.6",
            "-device", "amd-iommu,pci-id=amdvi,intremap=on,dma-remap=on")),
        # VFIO wants to be told that interrupts are not remapped.
        "virtio": Iommu(("-device", "virtio-iommu-pci,addr=1f.6"),
                        ("vfio_iommu_type1.allow_unsafe_interrupts=1",
                         "iommufd.allow_unsafe_interrupts=1")),
        **NO_IOMMU},
    lacks=(),
    # Interrupt remapping needs the I/O APIC to be QEMU's.
    kvm="kvm,kernel-irqchip=split",
    # Some cloud machines have a KVM made of software (PVM), with neither VT-x
    # nor AMD-V. It stops an ordinary kernel with an emulation failure.
    kvm_cpuinfo=re.compile(r"^flags\b.* (vmx|svm)\b", re.M),
    has_nmi=True,
    has_wake_alarm=has_acpi_wake_alarm,
    # This sets RDI and RLSI in the first 8250's Interrupt Enable Register.
    enable_console_interrupt=("o /b 0x3f9 0x5",))

ARM64 = Architecture(
    name="arm64", machine="aarch64", debian_name="arm64", elf_machine=183,
    loader="/lib/ld-linux-aarch64.so.1",
    linux_folder="arch/arm64",
    linux_image="arch/arm64/boot/Image",
    linux_image_magic=(0x38, b"ARM\x64"),
    page_sizes={"4k": "", "64k": "CONFIG_ARM64_64K_PAGES"},
    kernel_options=(
        "console=ttyAMA0",
        # There is no firmware, so Linux sizes the windows of the ports.
        "pci=hpiosize=0,hpmmioprefsize=4G",
        # An empty port would go to sleep, and QEMU's does not wake for a plug.
        "pcie_port_pm=off"),
    qemu_features=("--enable-fdt=system",),
    qemu_packages=("libfdt-dev",),
    firmware=(),
    board=("-machine", "virt,gic-version=max", "-cpu", "max"),
    free_slots=range(0x01, 0x1e),
    spare_function="1f",
    iommus={"dma": Iommu(("-machine", "iommu=smmuv3")),
            "virtio": Iommu(("-device", "virtio-iommu-pci,addr=1e")),
            **NO_IOMMU},
    lacks=("--memory", "--vfio-user"),
    kvm="kvm",
    kvm_cpuinfo=re.compile(""),
    has_nmi=False,
    has_wake_alarm=lambda monitor: False,
    enable_console_interrupt=())

ARCHITECTURES = {each.name: each for each in (X86_64, ARM64)}
# A guest is of this kind unless --arch is given.
HOST = next((each for each in ARCHITECTURES.values() if each.is_native),
            X86_64)
IOMMUS = {name: iommu for each in (ARM64, X86_64)
          for name, iommu in each.iommus.items()}


def machine_of(path: Path) -> int:
    """The e_machine of an ELF file of any class, or 0 for another file."""
    with path.open("rb") as file:
        start = file.read(20)
    return (int.from_bytes(start[18:], "little")
            if start.startswith(b"\x7fELF") else 0)


def of_image(path: Path) -> Architecture | None:
    """The architecture of a kernel's boot image, if it is plain to see."""
    with path.open("rb") as file:
        start = file.read(4096)
    for each in ARCHITECTURES.values():
        offset, magic = each.linux_image_magic
        if start.startswith(magic, offset):
            return each
    return None


def of_elf(machine: int) -> Architecture | None:
    return next((each for each in ARCHITECTURES.values()
                 if each.elf_machine == machine), None)
