/* SPDX-License-Identifier: MIT */
/*
 * The kernel makes each access for us, so that a bad address is an errno and
 * not a signal, and the program's signal handlers stay its own business.
 *
 * The calls are raw: a sanitizer's wrappers would take this thread for one of
 * the program's, and report races that the ring has in fact ordered.
 */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "memory.h"

static void *pointer(uint64_t addr)
{
    return (void *)(uintptr_t)addr;
}

/*
 * A write too is a "read", whose local side is the program's memory. The kernel
 * pins the remote side, and could write to it after munmap() had returned. The
 * process is named by a tid, as its first thread may have exited.
 */
static bool copy(pid_t tid, void *to, void *from, size_t len)
{
    struct iovec local = {to, len}, remote = {from, len};
    long done = syscall(SYS_process_vm_readv, tid, &local, 1L, &remote, 1L, 0L);

    if (done >= 0 && (size_t)done < len)
        errno = EFAULT;
    return done >= 0 && (size_t)done == len;
}

int memory_check_support(void)
{
    char from = 0, to;

    return copy(gettid(), &to, &from, 1) ? 0 : -errno;
}

static const char *diagnose(pid_t tid, uint64_t addr, bool write)
{
    uint64_t page = addr & -(uint64_t)sysconf(_SC_PAGESIZE);
    unsigned char byte;

    if (addr != (uintptr_t)addr)
        return "the address is wider than a pointer";
    if (errno == ENOMEM)
        return "the kernel is out of memory";
    if (mincore(pointer(page), 1, &byte))
        return "nothing is mapped there";
    if (write && copy(tid, &byte, pointer(addr), 1))
        return "the page is read-only";
    return "the page is protected, or past the end of its file";
}

const char *memory_transfer(pid_t tid, uint64_t addr, void *buf, size_t len,
                            bool write)
{
    if (addr == (uintptr_t)addr && (write ? copy(tid, pointer(addr), buf, len)
                                          : copy(tid, buf, pointer(addr), len)))
        return NULL;
    return diagnose(tid, addr, write);
}

/*
 * Has the kernel add 0 to the word, atomically: the one write that changes
 * nothing, whoever else is writing. A futex there may wake for nothing, as its
 * waiters must expect, and only if it holds an unlikely value.
 */
const char *memory_probe(pid_t tid, uint64_t addr)
{
    const long add_zero = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x801);
    uint32_t unused = 0;

    if (addr == (uintptr_t)addr &&
        syscall(SYS_futex, &unused, (long)FUTEX_WAKE_OP_PRIVATE, 0L, 0L,
                pointer(addr), add_zero) >= 0)
        return NULL;
    return diagnose(tid, addr, true);
}
