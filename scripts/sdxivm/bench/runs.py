# SPDX-License-Identifier: MIT
"""The runs of scripts/bench. Each yields series of samples, by name."""

import bisect
import os
import re
import shlex
import socket
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median

from ..build import programs, qemu
from ..files import SCRIPTS
from ..messages import Failure, tail

Samples = dict[str, list[float]]

VM = (str(SCRIPTS / "vm"), "--accel", "tcg", "--timeout", "30m",
      "--findings", "off")
# For each size of transfer, a round makes this many transfers.
DMATEST_SIZES = {4 << 10: 1000, 16 << 10: 500, 64 << 10: 200, 256 << 10: 50,
                 1 << 20: 20}
# The checks cost the same at any size, so the smallest shows them most.
STRICT_SIZE = min(DMATEST_SIZES)
STRICT_IOMMUS = {"none": "no IOMMU", "dma": "VT-d"}
LATENCY_TRANSFERS = 300


def output(*command: str, env: dict[str, str] | None = None) -> str:
    run = subprocess.run(command, env=env, text=True, capture_output=True,
                         stdin=subprocess.DEVNULL)
    if run.returncode:
        raise Failure("the run failed:\n" + tail(run.stdout + run.stderr, 20))
    return run.stdout


def samples_in(text: str) -> Samples:
    samples = defaultdict(list)
    for series, value in re.findall(r"sample (\S+) (\S+)$", text, re.M):
        samples[series].append(float(value))
    return dict(samples)


def without_guest(name: str, rounds: int) -> Samples:
    return samples_in(output(
        str(qemu.qtest()), "-m", "perf", "-p", f"/bench/{name}",
        env=os.environ | {"QTEST_QEMU_BINARY": str(qemu.binary()),
                          "SDXI_BENCH_ROUNDS": str(rounds)}))


def user(rounds: int) -> Samples:
    return samples_in(output(*VM, "--", "sdxi-test-speed", str(rounds)))


def scale(rounds: int) -> Samples:
    """One crowd of 10,000 user contexts, whose busy one is timed for longer
    with more rounds."""
    return samples_in(output(
        *VM, "--device", "contexts=10240", "--qemu", "-m 3G", "--",
        "sdxi-test-crowd", "/dev/sdxi0", "2000", "5", str(rounds)))


def software(rounds: int) -> Samples:
    usr = programs.installed()
    return samples_in(output(
        str(usr / "bin/sdxi-test-speed"), "--software", str(rounds),
        env=os.environ | {"LD_LIBRARY_PATH": str(usr / "lib")}))


def dmatest_command(size: int, transfers: int, function: int = 0) -> str:
    return (f"sdxi-dmatest channels=dma{function}chan0 "
            f"iterations={transfers} norandom=1 test_buf_size={size}")


def dmatest_rates(options: list[str], commands: list[str],
                  rounds: int) -> list[list[float]]:
    """Each command's transfers in a second, round by round, in one boot."""
    text = output(*VM, *options, "--", "sh", "-ec",
                  "\n".join(commands * rounds))
    rates = list(map(float, re.findall(r"([\d.]+) iops", text)))
    return [rates[index::len(commands)] for index in range(len(commands))]


def dmatest(rounds: int) -> Samples:
    """dmatest's own rates, which leave out the time it takes to verify."""
    commands = [dmatest_command(*size) for size in DMATEST_SIZES.items()]
    samples: Samples = {}
    for iommu in "none", "dma":
        rates = dmatest_rates(["--iommu", iommu], commands, rounds)
        for size, series in zip(DMATEST_SIZES, rates):
            samples[f"dmatest-{iommu}/{size}"] = [
                rate * size for rate in series]
    return samples


def strict(rounds: int) -> Samples:
    """dmatest on two functions of one guest, of which one is strict."""
    size = STRICT_SIZE
    commands = [dmatest_command(size, DMATEST_SIZES[size], function)
                for function in (0, 1)]
    samples: Samples = {}
    for iommu in STRICT_IOMMUS:
        # The first round warms up the guest's translated code.
        rates = dmatest_rates(
            ["--findings", "error", "--iommu", iommu, "--device", "strict=off",
             "--device", "strict=on,group=strict"], commands, rounds + 1)
        for name, series in zip(("lenient", "strict"), rates):
            samples[f"{name}/{iommu}"] = [rate * size for rate in series[1:]]
    return samples


def delays(trace: str, doorbell: str, interrupt: str) -> list[float]:
    """The time from each doorbell to the next interrupt, in seconds."""
    found, rung = [], None
    for stamp, event in re.findall(r"^(\S+) (\w+) ", trace, re.M):
        if event == doorbell:
            rung = datetime.fromisoformat(stamp)
        elif event == interrupt and rung:
            delay = datetime.fromisoformat(stamp) - rung
            found.append(delay.total_seconds())
            rung = None
    return found


def latency(rounds: int) -> Samples:
    """Both devices are in one guest, and timed by QEMU's trace events."""
    events = {"sdxi": ("sdxi_doorbell", "sdxi_interrupt"),
              "nvme": ("pci_nvme_mmio_doorbell_sq", "pci_nvme_irq_msix")}
    count = LATENCY_TRANSFERS
    script = (f"{dmatest_command(4096, count)}\n"
              f"dd if=/dev/nvme0n1 of=/dev/null iflag=direct bs=4k "
              f"count={count}\n")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "trace")
        arguments = [
            "-blockdev", "null-co,node-name=null,read-zeroes=on",
            "-device", "nvme,drive=null,serial=1", "-msg", "timestamp=on",
            "-D", str(log),
            *(word for pair in events.values() for event in pair
              for word in ("-trace", event))]
        output(*VM, "--iommu", "none", "--qemu", shlex.join(arguments), "--",
               "sh", "-ec", script * rounds)
        trace = log.read_text()
    samples = {}
    for name, pair in events.items():
        each = delays(trace, *pair)[-count * rounds:]
        samples[f"latency-{name}"] = [median(each[start:start + count])
                                      for start in range(0, len(each), count)]
    return samples


def ask(monitor: socket.socket, command: bytes) -> str:
    monitor.sendall(command)
    answer = b""
    while not answer.endswith(b"(qemu) "):
        if not (more := monitor.recv(1 << 16)):
            raise Failure("QEMU ended during the profile")
        answer += more
    return answer.decode()


def profile(rounds: int) -> Samples:
    """Where the busy vCPUs are, as the monitor sees them, during dmatest."""
    ours = socket.socket(socket.AF_UNIX)
    script = ("modprobe dmatest channel=dma0chan0 noverify=1 norandom=1 "
              "test_buf_size=4096 run=1; cat /proc/kallsyms; echo; read -r _; "
              "rmmod dmatest")
    with tempfile.TemporaryDirectory() as folder, ours, subprocess.Popen(
            [*VM, "--iommu", "none", "--qemu",
             shlex.join(["-monitor", f"unix:{folder}/m,server=on,wait=off"]),
             "--", "sh", "-ec", script],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as guest:
        assert guest.stdin and guest.stdout
        symbols = []
        while fields := guest.stdout.readline().split():
            symbols.append((int(fields[0], 16), fields[2], fields[3:]))
        symbols.sort()
        ours.connect(f"{folder}/m")
        ask(ours, b"")
        rounds_seen = [sample_vcpus(ours, symbols) for _ in range(rounds)]
        guest.communicate("\n")
    if guest.returncode:
        raise Failure("the guest failed during the profile")
    busiest = sum(rounds_seen, Counter[str]()).most_common(7)
    return {f"share/{name}": [seen[name] / seen["all"] for seen in rounds_seen]
            for name, _ in busiest if name != "all"}


def sample_vcpus(monitor: socket.socket,
                 symbols: list[tuple[int, str, list[str]]]) -> Counter[str]:
    seen = Counter[str]()
    while seen["all"] < 500:
        time.sleep(0.001)
        for address in re.findall(r"RIP=(\w+) .* HLT=0",
                                  ask(monitor, b"info registers -a\n")):
            _, name, module = symbols[
                bisect.bisect(symbols, (int(address, 16) + 1,)) - 1]
            seen["all"] += 1
            if module == ["[sdxi]"]:
                seen.update(["sdxi.ko", name])
    return seen


RUNS: dict[str, Callable[[int], Samples]] = {
    **{name: partial(without_guest, name)
       for name in ("copy", "fill", "rkey", "link", "small", "crowd",
                    "memory", "idle", "growth", "threads", "workers", "crc",
                    "qos")},
    "user": user, "scale": scale, "software": software, "latency": latency,
    "dmatest": dmatest, "strict": strict, "profile": profile}
