/* SPDX-License-Identifier: MIT */
/*
 * The selftests drive a context by raw ioctls and stores, so that they test the
 * driver and the function without the client library.
 *
 * Calls that can fail return a negative errno. Those that return nothing or a
 * pointer end the test if they fail.
 */
#ifndef SDXI_SELFTEST_UTIL_H
#define SDXI_SELFTEST_UTIL_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sdxi/desc.h>
#include <sdxi/ioctl.h>
#include <sdxi/regs.h>
#include <sdxi/tables.h>

#define DEVICE         "/dev/sdxi0"
#define DRIVER         "/sys/bus/pci/drivers/sdxi/"
#define SYSFS          "/sys/class/sdxi/sdxi0/"
#define PAGE           4096UL
#define MIB            (1UL << 20)
#define KERNEL_ADDRESS 0xffffffff81000000ULL

/* Only a failure waits this long. An emulator on a busy host is very slow. */
#define MAX_WAIT_MS 60000

#define addr(ptr)       ((__u64)(uintptr_t)(ptr))
#define load(ptr)       __atomic_load_n(ptr, __ATOMIC_ACQUIRE)
#define store(ptr, val) __atomic_store_n(ptr, val, __ATOMIC_RELEASE)

/* Makes a request's argument, as in ARGS(dev_attr, .attr = 1). */
#define ARGS(name, ...)                                                      \
    ((struct sdxi_##name##_args){.argsz = sizeof(struct sdxi_##name##_args), \
                                 __VA_ARGS__})

/* KEY() makes an entry for a request. The rest are fields of its first word. */
#define KEY(...) ((const __u32[4]){__VA_ARGS__})
#define VL       0x1
#define IV       0x2
#define PV       0x4
#define STE      0x8
#define INTR(n)  ((n) << 4)
#define SFUNC(n) ((__u32)(n) << 16)

#define EXPECT_REASON(fd, part)               \
    EXPECT_TRUE(strstr(get_reason(fd), part)) \
    TH_LOG("the reason is '%s'", get_reason(fd))

/* Returns whether the condition came true in time. */
#define eventually(condition)                                \
    ({                                                       \
        double __deadline = now() + MAX_WAIT_MS / 1000.0;    \
        bool __met;                                          \
                                                             \
        while (!(__met = (condition)) && now() < __deadline) \
            usleep(200);                                     \
        __met;                                               \
    })

struct cxt {
    int dev, fd;
    struct sdxi_create_cxt_args args;
    struct sdxi_desc *ring;
    struct sdxi_cxt_sts *sts;
    __u64 *write_index;
    struct sdxi_cst_blk *block;
    __u64 *doorbell;
    size_t doorbell_bytes;
};

double now(void);
int request(int fd, unsigned long number, void *args);
/* Returns the events that came within the time-out, or 0. */
int poll_fd(int fd, int timeout_ms);
long read_number(const char *path);
/* Runs a program from the PATH, and returns its wait status. */
int run_program(char *const argv[]);
int write_text(const char *path, const char *text);
__u64 get_attr(int fd, __u64 attr);
/* Returns the text of SDXI_GET_REASON, which lasts until the next call. */
const char *get_reason(int fd);
void drop_privileges(void);
/* Forks, but never returns -1, which kill() would take for every process. */
pid_t spawn(void);
/* Returns the child's wait status. */
int reap(pid_t pid);
void send_fd(int sock, int fd);
int receive_fd(int sock);

/* Maps anonymous memory, which is untouched unless flags has MAP_POPULATE. */
void *map(size_t len, int flags);
/* Writes a pattern in which no two words are alike. */
void fill(void *buf, size_t len, __u64 seed);
void *map_filled(size_t len, __u64 seed);
bool is_filled(const void *buf, size_t len, __u64 seed);
bool is_zero(const void *buf, size_t len);

/* Opens the device, and sets args up with untouched memory. */
void cxt_prepare(struct cxt *c, __u32 entries);
void cxt_prepare_on(struct cxt *c, const char *device, __u32 entries);
/* Creates the context and maps its doorbell. */
int cxt_create(struct cxt *c);
void cxt_open(struct cxt *c);
void cxt_open_on(struct cxt *c, const char *device);
void cxt_close(struct cxt *c);

/* Raises Write_Index, and only then makes the descriptor valid and rings. */
void cxt_push(struct cxt *c, const struct sdxi_desc *d);
/* Pushes a descriptor that uses the context's one completion block. */
void cxt_start(struct cxt *c, struct sdxi_desc *d);
int cxt_wait(struct cxt *c);
int cxt_run(struct cxt *c, struct sdxi_desc *d);
int cxt_copy_keys(struct cxt *c, __u16 dst_akey, void *dst, __u16 src_akey,
                  const void *src, size_t len);
int cxt_copy(struct cxt *c, void *dst, const void *src, size_t len);
/* Queues far more copies than a test takes time, and sees the first begin. */
void cxt_flood(struct cxt *c, __u16 dst_akey, void *dst, size_t len);
/* Queues a store of one byte that is not 0, behind all earlier work. */
void cxt_push_fenced_store(struct cxt *c, __u16 akey, void *dst);
/* Returns whether the context can still copy. */
bool cxt_works(struct cxt *c);
/* Waits for the driver to report that the context was killed. */
bool cxt_died(struct cxt *c);
void cxt_kill(struct cxt *c);

int get_akey(struct cxt *c, __u32 index, __u32 data[4]);
int set_akey(struct cxt *c, __u32 index, const __u32 data[4]);
int get_rkey(int dev, __u32 index, __u32 data[4]);
int set_rkey(int dev, __u32 index, const __u32 data[4]);

/* These return an fd, an AKey or an RKey. The eventfd may be -1. */
int create_grant(int fd, int event_fd);
int attach(struct cxt *c, int grant);
int attach_rkey(struct cxt *c, __u16 sfunc, __u16 rkey);
int export_grant(int grant, __u16 sfunc);
int detach(struct cxt *c, __u16 akey);
int revoke_grant(int grant);

#endif
