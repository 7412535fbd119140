# SPDX-License-Identifier: MIT
"""The driver compiles and links without each of its interfaces."""

from pathlib import Path

from harness import ROOT, Case
from sdxivm import files
from sdxivm.build import kernel, modules
from sdxivm.build.steps import Step


class Options(Case):
    def symbols_without(self, option: str) -> list[str]:
        """The tree is kept, so a later run compiles only what has changed."""
        linux = kernel.ours()
        tree = modules.work_tree(ROOT, linux, "driver-options")
        files.sync(files.project("include", "linux-driver"), tree)
        folder = Path(tree, "linux-driver")
        Step("building the driver", "driver-options").run(
            [*modules.kbuild(linux, folder), *modules.STRICT, f"{option}=n",
             "modules"])
        return self.command("nm", folder / "sdxi.ko").out.split()

    def test_without_the_kernel_interface(self) -> None:
        symbols = self.symbols_without("CONFIG_SDXI_DMA")
        self.assertIn("sdxi_user_interface", symbols)
        self.assertNotIn("sdxi_client_open", symbols)
        self.assertNotIn("dma_async_device_register", symbols)

    def test_without_the_user_interface(self) -> None:
        symbols = self.symbols_without("CONFIG_SDXI_USER")
        self.assertIn("sdxi_client_open", symbols)
        self.assertNotIn("cdev_add", symbols)
        self.assertNotIn("mmu_notifier_register", symbols)
