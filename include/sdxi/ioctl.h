/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * This is the user-space ABI of /dev/sdxiN. Requests 0x01 to 0x0f have the
 * numbers and layouts of the ABI 1.0 that AMD posted. Those from 0x80 are this
 * driver's own.
 *
 * There are three kinds of fd: device (D), context (C) and grant (G). The first
 * two serve only the thread group and address space that opened the device.
 *
 * Every argument starts with argsz, which the caller sets to the size of its
 * struct, and flags, which must be 0. A longer struct is accepted, and its
 * excess comes back as zeros. The size bits of a request number are ignored.
 * The struct is copied back even if the request's own handler fails. On
 * success, argsz comes back as the kernel's size. The layouts are the same for
 * 32-bit callers.
 *
 * While the function is being reset, or restarted after an error, a request
 * waits. Only a fatal signal ends that wait.
 *
 * Every request makes these checks first, in this order:
 *   ENODEV  the function was removed, or is out of service for good
 *   ENOTTY  unknown request, or wrong direction bits
 *   EBADF   the fd belongs to another process (D and C only)
 *   ENOTTY  the request is not for this kind of fd
 *   EPERM   the request needs CAP_SYS_ADMIN
 *   EFAULT  the argument cannot be read
 *   EINVAL  argsz is too small, or flags or a reserved field is not 0
 */
#ifndef SDXI_IOCTL_H
#define SDXI_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Flexible arrays are standard C, and an extension to C++. */
#ifdef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#endif

#define SDXI_UAPI_MAJOR 1
#define SDXI_UAPI_MINOR 0

#define SDXI_IOCTL_TYPE      'S'
#define SDXI_IOCTL(nr, name) _IOWR(SDXI_IOCTL_TYPE, nr, struct name)

/* A timeout_ms of 0 stands for this many milliseconds. */
#define SDXI_DEFAULT_TIMEOUT_MS 5000

/*
 * SDXI_GET_UAPI_INFO (D, C): the version of the ABI. The capability bits
 * describe the driver, not the function.
 */
#define SDXI_UAPI_CAP_WORDS 4

struct sdxi_uapi_info_args {
    __u32 argsz;
    __u32 flags;
    __u16 uapi_major; /* out */
    __u16 uapi_minor; /* out */
    __u16 cap_words;  /* out */
    __u16 rsvd0;
    __aligned_u64 caps[SDXI_UAPI_CAP_WORDS]; /* out */
};

/* These are the numbers of the bits in caps[0]. */
enum sdxi_uapi_cap {
    SDXI_UAPI_CAP_DEV_INFO = 0,
    SDXI_UAPI_CAP_DEV_ATTR_MGMT = 1,
    SDXI_UAPI_CAP_RKEY_MGMT = 2,
    SDXI_UAPI_CAP_CXT_CREATE = 3,
    SDXI_UAPI_CAP_CXT_EVENTFD = 4,
    SDXI_UAPI_CAP_AKEY_MGMT = 5,
    SDXI_UAPI_CAP_ADMIN_DISC = 6,
    SDXI_UAPI_CAP_ADMIN_VENDOR = 7,
};

#define SDXI_GET_UAPI_INFO SDXI_IOCTL(0x01, sdxi_uapi_info_args)

/* SDXI_GET_DEV_INFO (D, C): the function's registers, as in regs.h. */
struct sdxi_dev_info_args {
    __u32 argsz;
    __u32 flags;
    __u16 hw_major; /* out */
    __u16 hw_minor; /* out */
    __u32 rsvd0;
    __aligned_u64 cap0; /* out */
    __aligned_u64 cap1; /* out */
    __aligned_u64 sts0; /* out */
    __aligned_u64 rsvd1[4];
};

#define SDXI_GET_DEV_INFO SDXI_IOCTL(0x02, sdxi_dev_info_args)

/*
 * SDXI_GET_DEV_ATTR (D, C) and SDXI_SET_DEV_ATTR (D, CAP_SYS_ADMIN).
 *   EOPNOTSUPP  unknown attribute, or a write to a read-only one
 *   EINVAL      the value is above the function's limit
 *   EBUSY       a context exists whose number is above the new MAX_CXT
 */
enum sdxi_dev_attr {
    SDXI_DEV_ATTR_GSR = 1,         /* CTL0.fn_gsr, read-only */
    SDXI_DEV_ATTR_GRP_ID = 2,      /* CTL0.fn_grp_id */
    SDXI_DEV_ATTR_MAX_BUFFER = 3,  /* CTL2.max_buffer, encoded */
    SDXI_DEV_ATTR_MAX_AKEY_SZ = 4, /* CTL2.max_akey_sz, encoded */
    SDXI_DEV_ATTR_MAX_RKEY_SZ = 5, /* a count of entries, read-only */
    SDXI_DEV_ATTR_MAX_CXT = 6,     /* CTL2.max_cxt */
};

struct sdxi_dev_attr_args {
    __u32 argsz;
    __u32 flags;
    __aligned_u64 attr; /* in */
    __aligned_u64 val;  /* in for a write; out: the value read back */
    __aligned_u64 rsvd0[4];
};

#define SDXI_GET_DEV_ATTR SDXI_IOCTL(0x03, sdxi_dev_attr_args)
#define SDXI_SET_DEV_ATTR SDXI_IOCTL(0x04, sdxi_dev_attr_args)

/*
 * The key requests: RKeys (D, CAP_SYS_ADMIN) belong to the function and AKeys
 * (C) to a context. Their argsz covers the header alone, and the array follows
 * it in memory.
 *   EOPNOTSUPP  RKeys, on a function that has none
 *   ENODEV      AKeys, on a dead context
 *   EINVAL      an index outside the table, or more entries than slots
 */
#define SDXI_USER_AKEYS 256 /* slots in each context */
#define SDXI_USER_RKEYS 256 /* slots in each function */
#define SDXI_AKEY_SELF  1   /* the process that created the context */

struct sdxi_key_entry {
    __u32 index; /* in */
    __u32 rsvd0;
    __le32 data[4]; /* a struct sdxi_key_ent, as in tables.h */
};

/*
 * SDXI_GET_[RA]KEY_LIST: a bitmap of the slots in use. Slot n is bit n % 8 of
 * byte n / 8.
 *   ENOSPC  buf_size is too small; the three counts are filled in
 */
struct sdxi_key_list_args {
    __u32 argsz;
    __u32 flags;
    __u32 buf_size; /* in: room in data; out: room needed */
    __u32 nentries; /* out: slots in the table */
    __u32 nvalid;   /* out: slots in use */
    __u32 rsvd0;
    __u8 data[]; /* out */
};

/* SDXI_GET_[RA]KEYS: fills in the data of the slots that the entries name. */
struct sdxi_get_keys_args {
    __u32 argsz;
    __u32 flags;
    __u32 nkeys; /* in */
    __u32 rsvd0;
    struct sdxi_key_entry entries[];
};

/*
 * SDXI_SET_[RA]KEYS: checks every entry, stores them all, and waits until the
 * function has seen them. If that last step fails, commit_state is PARTIAL.
 *
 * An entry with a PASID reaches only the process that has it now, by way of a
 * context or a grant. When that process exits or execs, the entry becomes all
 * zeros, but its slot stays in use until it is written again. If no process has
 * the PASID, the entry reads back as it was written and leads nowhere for good.
 *   EINVAL    a reserved bit is set
 *   EPERM     the slot is a grant's
 * For AKeys:
 *   EPERM     slot 0, SDXI_AKEY_SELF or the eventfd's slot
 *   ENOTCONN  the entry has an interrupt, and no eventfd is attached
 *   EINVAL    the entry has an interrupt other than the context's vector
 * For AKeys, without CAP_SYS_ADMIN:
 *   EPERM     the entry names anything but the caller's own PASID, or sets a
 *             target function, RKey, steering tag, hint or privilege
 *   EINVAL    an invalid entry is not all zeros, or an entry has an interrupt
 *             number but no interrupt
 */
enum sdxi_key_commit {
    SDXI_KEY_COMMIT_NONE = 0,
    SDXI_KEY_COMMIT_ALL = 1,
    SDXI_KEY_COMMIT_PARTIAL = 2,
};

struct sdxi_set_keys_args {
    __u32 argsz;
    __u32 flags;
    __u32 timeout_ms;         /* in */
    __u32 nkeys;              /* in: may be 0 */
    __u32 cst_flags;          /* out: 0 */
    __u32 commit_state;       /* out: an enum sdxi_key_commit */
    __u32 first_failed_index; /* out: 0 */
    __u32 rsvd0[5];
    struct sdxi_key_entry entries[];
};

#define SDXI_GET_RKEY_LIST SDXI_IOCTL(0x05, sdxi_key_list_args)
#define SDXI_GET_RKEYS     SDXI_IOCTL(0x06, sdxi_get_keys_args)
#define SDXI_SET_RKEYS     SDXI_IOCTL(0x07, sdxi_set_keys_args)
#define SDXI_GET_AKEY_LIST SDXI_IOCTL(0x0a, sdxi_key_list_args)
#define SDXI_GET_AKEYS     SDXI_IOCTL(0x0b, sdxi_get_keys_args)
#define SDXI_SET_AKEYS     SDXI_IOCTL(0x0c, sdxi_set_keys_args)

/*
 * SDXI_CREATE_CXT (D): starts a context whose ring, status block and write
 * index are in the caller's memory. It zeroes the last two, and does not check
 * its reserved fields. An open device has one context at a time.
 *   EPERM       the admin operation group (bit 2) or the QoS group was
 *               requested
 *   EINVAL      an operation group that the function lacks; a ring below 1024
 *               entries or above the function's limit; a null or misaligned
 *               address
 *   EOPNOTSUPP  an operation group that the driver cannot permit, such as the
 *               atomics where PCIe AtomicOps are off, or an unknown group that
 *               no administrator has allowed; a doorbell smaller than a page
 *   EFAULT      an address outside user space; a status block or write index
 *               that cannot be written
 *   EBUSY       this open device has a context, by its fd or its doorbell
 *   ENOMEM      no context or memory is left
 *   ENOSPC      no interrupt vector or PASID is left
 *   ERANGE      the PASID is too wide
 *   ENODEV      the machine lacks shared virtual addressing
 *   others      from the IOMMU layer, which could not bind the address space
 *
 * From bit 6 on, bit n of opb_000_enb stands for the group to which discovery
 * gives the type n. A context that asks for SDXI_OPB_INTR by name takes its
 * interrupt vector now. One that asks for all takes none until it attaches an
 * eventfd.
 *
 * The context fd is close-on-exec. It polls POLLERR once the context is dead,
 * POLLHUP once its resources are gone, and POLLERR in any other process. The
 * status block of a dead context shows CXTV_ERR_FN, whatever killed it. It is
 * not written after SDXI_QUIESCE_CXT has returned 0 or ENODEV.
 *
 * Map the doorbell from it: shared, writable, as long as the function's
 * doorbell stride, at doorbell_mmap_base. A fork does not inherit the mapping.
 *   EINVAL  wrong offset or length
 *   EPERM   not writable, or executable
 *   ENODEV  the context is dead
 *   EBADF   another process
 */
struct sdxi_create_cxt_args {
    __u32 argsz;
    __u32 flags;
    __u32 opb_000_enb;     /* in: SDXI_OPB_*, or 0 for all; out: granted */
    __u32 pasid;           /* out */
    __u32 ds_ring_entries; /* in: 0 for 1024; out: used */
    __u32 rsvd0;
    __aligned_u64 ds_ring_base;       /* in: aligned to 64 */
    __aligned_u64 cxt_sts_base;       /* in: aligned to 16 */
    __aligned_u64 write_index_base;   /* in: aligned to 8 */
    __aligned_u64 doorbell_mmap_base; /* out */
    __s32 cxt_fd;                     /* out */
    __u32 rsvd1;
};

#define SDXI_CREATE_CXT SDXI_IOCTL(0x08, sdxi_create_cxt_args)

/*
 * SDXI_CXT_EVENTFD (C): an interrupt descriptor with intr_akey then signals
 * the eventfd. Attaching again swaps the eventfd and keeps the slot. Once the
 * context has an interrupt vector, it keeps that until it ends.
 *   EOPNOTSUPP     the context lacks the interrupt operation group
 *   ENOSPC         no AKey slot or interrupt vector is free
 *   ENODEV         the context is dead
 *   EBADF, EINVAL  eventfd is not open, or not an eventfd
 */
struct sdxi_cxt_eventfd_args {
    __u32 argsz;
    __u32 flags;
    __s32 eventfd;   /* in: negative to detach */
    __u16 intr_akey; /* out: 0 after detaching */
    __u16 rsvd0;
    __u32 intr_num; /* out: 0 after detaching */
    __u32 rsvd1[4];
};

#define SDXI_CXT_EVENTFD SDXI_IOCTL(0x09, sdxi_cxt_eventfd_args)

/*
 * SDXI_ADMIN_DISC (D): the discovery records of SDXI 1.1, as in discovery.h.
 * The driver reads them when it binds, so the request never waits for them.
 *   EOPNOTSUPP  the function is of version 1.0
 *   EINVAL      a bad range or a null buffer
 *   ENOSPC      buf_size is too small
 *   EFAULT      the buffer cannot be written
 */
#define SDXI_DISC_MAX_INDEX 2047

struct sdxi_admin_disc_args {
    __u32 argsz;
    __u32 flags;
    __u32 timeout_ms; /* in */
    __u32 cst_flags;  /* out */
    struct {
        __u16 start, end; /* in: inclusive */
    } index;
    __u32 buf_size;         /* in: room offered; out: room needed */
    __aligned_u64 buf_uptr; /* in */
    __u32 rsvd0[6];
};

#define SDXI_ADMIN_DISC SDXI_IOCTL(0x0d, sdxi_admin_disc_args)

/*
 * SDXI_ADMIN_VENDOR (D): a request for a vendor's extension. An op of 0 only
 * asks whether the driver handles the GUID on this function. Every other op
 * needs CAP_SYS_ADMIN. The driver waits for the function as long as its module
 * parameter timeout_ms says, whatever the request's timeout_ms is.
 *   EOPNOTSUPP  no handler for the GUID, or an unknown op
 *   EPERM       the capability is missing
 *   EINVAL      timeout_ms is above its limit; in_size is not the size of the
 *               op's input; a buffer is null; an op with no input, or with no
 *               output, has a pointer or a size for it
 *   EFAULT      a buffer cannot be read or written
 *   ENOSPC      out_size is too small
 *   EIO         the function failed the operation, and is being restarted
 *   ETIMEDOUT   it did not answer, and is being restarted
 */
#define SDXI_VENDOR_MAX_TIMEOUT_MS 60000

struct sdxi_admin_vendor_args {
    __u32 argsz;
    __u32 flags;
    __u8 guid[16];    /* in */
    __u32 op;         /* in */
    __u32 timeout_ms; /* in */
    __u32 cst_flags;  /* out */
    __u32 rsvd0;
    __aligned_u64 in_uptr; /* in */
    __u32 in_size;         /* in */
    __u32 rsvd1;
    __aligned_u64 out_uptr; /* in */
    __u32 out_size;         /* in: room offered; out: room needed */
    __u32 rsvd2[7];
};

#define SDXI_ADMIN_VENDOR SDXI_IOCTL(0x0e, sdxi_admin_vendor_args)

/*
 * These are the ops of SDXI_GUID_AMD_QOS, which only a physical function has.
 * qos.h has their outputs, and the values of operation and query. A bandwidth
 * is in MB/s, and counts as rounded down to the function's granularity. A field
 * that the flags, operation or query give no meaning is ignored.
 *   EEXIST  the pool to create exists
 *   ENOENT  any other pool that is named does not exist
 *   EINVAL  a reserved byte or flag is set; an unknown operation or query; a
 *           pool, VF or context that the function cannot have now; pool 0 is to
 *           be destroyed; pool_minbw is above pool_maxbw; the sum of all
 *           pool_minbw would be above device_maxbw, or that above its limit
 */
enum sdxi_qos_op {
    SDXI_QOS_OP_CAP = 1,     /* out: struct sdxi_qos_cap */
    SDXI_QOS_OP_DEVUPD = 2,  /* in: struct sdxi_qos_devupd_in */
    SDXI_QOS_OP_POOLUPD = 3, /* in: struct sdxi_qos_poolupd_in */
    SDXI_QOS_OP_FNUPD = 4,   /* in: struct sdxi_qos_fnupd_in */
    SDXI_QOS_OP_TEL = 5,     /* in: struct sdxi_qos_tel_in; out: a report */
};

/* With neither flag, a request is about the whole physical function. */
#define SDXI_QOS_FLAG_CXT (1U << 0)
#define SDXI_QOS_FLAG_VF  (1U << 1)

struct sdxi_qos_devupd_in {
    __u32 device_maxbw;
};

/* The members of a pool that is destroyed go to pool 0. */
struct sdxi_qos_poolupd_in {
    __u16 pool_num;
    __u8 operation; /* an enum sdxi_qos_operation */
    __u8 rsvd0;
    __u32 pool_maxbw;
    __u32 pool_minbw;
};

/*
 * A function takes all of its contexts into the pool. A context that joins one
 * by itself stays until it ends, and its number then returns to its function's
 * pool. A range is cut off at the function's last context.
 */
struct sdxi_qos_fnupd_in {
    __u16 pool_num;
    __u16 flags;              /* SDXI_QOS_FLAG_* */
    __u16 vf_num;             /* the first VF is 0 */
    __u16 cxt_start, cxt_end; /* inclusive */
    __u16 rsvd0;
};

struct sdxi_qos_tel_in {
    __u16 pool_num;
    __u16 flags;  /* SDXI_QOS_FLAG_* */
    __u16 vf_num; /* the first VF is 0 */
    __u16 cxt_num;
    __u8 query; /* an enum sdxi_qos_query */
    __u8 rsvd0[3];
};

/*
 * SDXI_QUIESCE_CXT (C): stops the context for good, and waits until the
 * function has let go of it. It may be repeated.
 *   ENODEV     the context's resources are gone
 *   ETIMEDOUT  the function did not stop it in time
 */
struct sdxi_quiesce_cxt_args {
    __u32 argsz;
    __u32 flags;
    __u32 timeout_ms; /* in */
    __u32 cst_flags;  /* out: of the stop's completion block */
};

#define SDXI_QUIESCE_CXT SDXI_IOCTL(0x0f, sdxi_quiesce_cxt_args)

/*
 * SDXI_CREATE_GRANT (D, C): returns a grant fd, close-on-exec. Any process that
 * holds it can let its own contexts, anywhere in this function group, read and
 * write the caller's WHOLE address space, as far as the caller itself could.
 * With SDXI_GRANT_INTERRUPT, their interrupt descriptors can also signal the
 * eventfd.
 *   EINVAL          an unknown option
 *   EBADF, EINVAL   eventfd is not open, or not an eventfd
 *   ENOSPC          no interrupt vector is left
 *   EMFILE, ENOMEM  no fd or memory is left
 *   others          from the IOMMU layer, as for SDXI_CREATE_CXT
 *
 * The grant ends when the grantor revokes it, closes any fd of it (even while
 * others hold copies), execs or exits, and when this function is removed. All
 * access under it has ended before that call returns or the PASID is reused,
 * and the fd then polls POLLHUP. Closing the device or context fd does not end
 * it. A descriptor that uses an ended grant fails, which kills its context.
 */
#define SDXI_GRANT_INTERRUPT (1U << 0)

struct sdxi_create_grant_args {
    __u32 argsz;
    __u32 flags;
    __s32 grant_fd; /* out */
    __u32 options;  /* in: SDXI_GRANT_* */
    __s32 eventfd;  /* in: ignored without SDXI_GRANT_INTERRUPT */
    __u32 rsvd0;
};

#define SDXI_CREATE_GRANT SDXI_IOCTL(0x80, sdxi_create_grant_args)

/*
 * SDXI_ATTACH_GRANT (C): fills the lowest free AKey slot from 2 with the
 * grantor's address space. If the grant is of another function, it takes one
 * RKey there for each function that attaches it, until it ends.
 *   EBADF        grant_fd is not open
 *   EINVAL       grant_fd is not a grant
 *   EXDEV        the grant's function is in another function group, or either
 *                of the two has no RKeys
 *   EKEYREVOKED  the grant has ended
 *   ENOSPC       no AKey slot is free, or no RKey slot
 *   ENODEV       the context is dead
 *
 * Keep grant_fd open: a receiver that closes any fd of a grant ends the
 * attachments that it made from it. The slot of an ended attachment leads
 * nowhere, but stays in use until SDXI_DETACH_GRANT, so that a stale index
 * never comes to name another address space.
 */
struct sdxi_attach_grant_args {
    __u32 argsz;
    __u32 flags;
    __s32 grant_fd; /* in */
    __u16 akey;     /* out */
    __u16 rsvd0;
};

#define SDXI_ATTACH_GRANT SDXI_IOCTL(0x81, sdxi_attach_grant_args)

/*
 * SDXI_DETACH_GRANT (C): ends an attachment, if it has not ended, and frees
 * its slot. No access through it follows the return.
 *   EINVAL  akey is not a slot that SDXI_ATTACH_GRANT or _RKEY filled
 *   ENODEV  the context is dead
 */
struct sdxi_detach_grant_args {
    __u32 argsz;
    __u32 flags;
    __u16 akey; /* in */
    __u16 rsvd0;
    __u32 rsvd1;
};

#define SDXI_DETACH_GRANT SDXI_IOCTL(0x82, sdxi_detach_grant_args)

/*
 * SDXI_REVOKE_GRANT (G): ends the grant. It may be repeated, and never gives
 * ENODEV.
 *   EPERM  the caller is not the grantor
 */
struct sdxi_revoke_grant_args {
    __u32 argsz;
    __u32 flags;
};

#define SDXI_REVOKE_GRANT SDXI_IOCTL(0x83, sdxi_revoke_grant_args)

/*
 * SDXI_EXPORT_GRANT (G, CAP_SYS_ADMIN): opens the grant to WHOEVER CONTROLS the
 * function sfunc, which this kernel need not know of, until the grant ends.
 * Returns the index of the RKey, the same one if it is repeated.
 *   EPERM        the caller is not the grantor
 *   EINVAL       sfunc is 0
 *   EOPNOTSUPP   the grant's function has no RKeys
 *   EKEYREVOKED  the grant has ended
 *   ENOSPC       no RKey slot is free
 */
struct sdxi_export_grant_args {
    __u32 argsz;
    __u32 flags;
    __u16 sfunc; /* in */
    __u16 rkey;  /* out */
    __u32 rsvd0;
};

#define SDXI_EXPORT_GRANT SDXI_IOCTL(0x84, sdxi_export_grant_args)

/*
 * SDXI_ATTACH_RKEY (C, CAP_SYS_ADMIN): fills the lowest free AKey slot from 2
 * with an RKey of the function sfunc. Only a descriptor that uses it finds out
 * whether that function exists and agrees.
 *   EINVAL      sfunc is 0
 *   EOPNOTSUPP  the context's function has no RKeys
 *   ENOSPC      no AKey slot is free
 *   ENODEV      the context is dead
 */
struct sdxi_attach_rkey_args {
    __u32 argsz;
    __u32 flags;
    __u16 sfunc; /* in */
    __u16 rkey;  /* in */
    __u16 akey;  /* out */
    __u16 rsvd0;
};

#define SDXI_ATTACH_RKEY SDXI_IOCTL(0x85, sdxi_attach_rkey_args)

/*
 * SDXI_GET_REASON (D, C): explains a failure to a person, in one line of
 * English with no newline. The wording may change, so do not parse it. The
 * request does not wait for a reset to end, and never gives ENODEV.
 *
 * On a context fd, the text says why the context died. On a device fd, it says
 * why the last SDXI_CREATE_CXT on that fd failed, why its context got no
 * interrupt vector, or which rule the last SDXI_ADMIN_VENDOR broke. Failing
 * that, it says what is known to stand in the way of the next context. The text
 * is empty if there is nothing to explain.
 */
#define SDXI_REASON_SIZE 248

struct sdxi_reason_args {
    __u32 argsz;
    __u32 flags;
    char text[SDXI_REASON_SIZE]; /* out: always ends with a NUL */
};

#define SDXI_GET_REASON SDXI_IOCTL(0x86, sdxi_reason_args)

#ifdef __cplusplus
#pragma GCC diagnostic pop
#endif

#endif
