/* SPDX-License-Identifier: MIT */
/* Boots another kernel at once, which busybox cannot. */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_or_exit(const char *path)
{
    int fd = open(path, O_RDONLY);

    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: sdxi-check-kexec KERNEL INITRAMFS COMMAND-LINE");
    if (syscall(SYS_kexec_file_load, open_or_exit(argv[1]),
                open_or_exit(argv[2]), strlen(argv[3]) + 1, argv[3], 0))
        err(1, "cannot load %s", argv[1]);
    reboot(RB_KEXEC);
    err(1, "cannot boot %s", argv[1]);
}
