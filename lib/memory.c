/* SPDX-License-Identifier: MIT */
/*
 * The kernel makes each access for us, so that a bad address gives an errno and
 * not a signal.
 *
 * The system calls are made directly. A sanitizer's wrappers would take this
 * thread for one of the program's, and report races that the ring has ordered.
 */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "barrier.h"
#include "fault-guard.h"
#include "memory.h"
#include "sanitizers.h"

static void *pointer(uint64_t addr)
{
    return (void *)(uintptr_t)addr;
}

/*
 * A write too is a "read", whose local side is the program's memory. The kernel
 * pins the remote side, and could write to it after munmap() had returned. The
 * process is named by a tid, as its first thread may have exited.
 */
static long copy_some(pid_t tid, void *to, void *from, size_t len)
{
    struct iovec local = {to, len}, remote = {from, len};

    return syscall(SYS_process_vm_readv, tid, &local, 1L, &remote, 1L, 0L);
}

static bool copy(pid_t tid, void *to, void *from, size_t len)
{
    long done = copy_some(tid, to, from, len);

    if (done >= 0 && (size_t)done < len)
        errno = EFAULT;
    return done >= 0 && (size_t)done == len;
}

int memory_check_support(void)
{
    char from = 0, to;

    return copy(gettid(), &to, &from, 1) ? 0 : -errno;
}

bool memory_is_mapped(uint64_t addr)
{
    uint64_t page = addr & -(uint64_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;

    return addr == (uintptr_t)addr &&
           !syscall(SYS_mincore, pointer(page), 1L, &resident);
}

static const char *diagnose(pid_t tid, uint64_t addr, bool write)
{
    unsigned char byte;

    if (addr != (uintptr_t)addr)
        return "the address is wider than a pointer";
    if (errno == ENOMEM)
        return "the kernel is out of memory";
    if (!memory_is_mapped(addr))
        return "nothing is mapped there";
    if (write && copy(tid, &byte, pointer(addr), 1))
        return "the page is read-only";
    return "the page is protected, or past the end of its file";
}

const char *memory_transfer(pid_t tid, uint64_t addr, void *buf, size_t len,
                            bool write)
{
    sanitizer_check_access(addr, len, write);
    if (addr != (uintptr_t)addr ||
        !(write ? copy(tid, pointer(addr), buf, len)
                : copy(tid, buf, pointer(addr), len)))
        return diagnose(tid, addr, write);
    if (write)
        sanitizer_mark_initialised(addr, len);
    return NULL;
}

/*
 * The kernel looks up and copies one page at a time, and so waits for memory at
 * each. A prefetch runs on across pages, and no address makes it fault.
 */
static void prefetch(uint64_t addr, size_t len)
{
    for (size_t offset = 0; offset < len; offset += CACHE_LINE)
        __builtin_prefetch(pointer(addr + offset), 0, 2);
}

size_t memory_copy(pid_t tid, uint64_t to, uint64_t from, size_t len)
{
    long done;

    if (to != (uintptr_t)to || from != (uintptr_t)from)
        return 0;
    sanitizer_check_access(from, len, false);
    sanitizer_check_access(to, len, true);
    prefetch(from, len);
    done = copy_some(tid, pointer(to), pointer(from), len);
    if (done < 0)
        return 0;
    sanitizer_mark_initialised(to, done);
    return done;
}

/*
 * FUTEX_WAKE_OP is the one way to have the kernel update a word atomically. It
 * also wakes a waiter on the word if a comparison holds, so the comparison is
 * with an unlikely value. Waiters must expect needless wake-ups in any case.
 */
static const char *update_word(pid_t tid, uint64_t addr, unsigned int op,
                               unsigned int operand)
{
    unsigned long encoded = FUTEX_OP(op, operand, FUTEX_OP_CMP_EQ, 0x801);
    uint32_t unused = 0;

    if (addr == (uintptr_t)addr &&
        syscall(SYS_futex, &unused, (long)FUTEX_WAKE_OP_PRIVATE, 0L, 0L,
                pointer(addr), encoded) >= 0)
        return NULL;
    return diagnose(tid, addr, true);
}

const char *memory_decrement(pid_t tid, uint64_t addr)
{
    return update_word(tid, addr, FUTEX_OP_ADD, -1U);
}

const char *memory_set_bit(pid_t tid, uint64_t addr, unsigned int bit)
{
    return update_word(tid, addr, FUTEX_OP_OR | FUTEX_OP_OPARG_SHIFT, bit);
}

/*
 * Adding 0 is a write that changes nothing, whoever else is writing. It finds
 * an address that is bad already, so that only a race ever raises a signal.
 */
const char *memory_begin_atomic(pid_t tid, uint64_t addr, size_t len)
{
    sanitizer_check_access(addr, len, true);
    return update_word(tid, addr, FUTEX_OP_ADD, 0) ?: fault_guard_arm();
}
