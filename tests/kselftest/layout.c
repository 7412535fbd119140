// SPDX-License-Identifier: MIT
/*
 * This file states the ABI in literal numbers, because ioctl.h must never drift
 * from the programs that were built with another copy of it. A change to the
 * ABI breaks this file's build.
 */
#include <stddef.h>

#include <sdxi/ioctl.h>

#define PIN(name, value) _Static_assert((name) == (value), #name)
#define FIELD(name, field, offset, width)                                   \
    _Static_assert(offsetof(struct sdxi_##name, field) == (offset) &&       \
                       sizeof(((struct sdxi_##name *)0)->field) == (width), \
                   #field)

/* Each number holds the size of its struct. */
PIN(SDXI_GET_UAPI_INFO, 0xc0305301);
PIN(SDXI_GET_DEV_INFO, 0xc0485302);
PIN(SDXI_GET_DEV_ATTR, 0xc0385303);
PIN(SDXI_SET_DEV_ATTR, 0xc0385304);
PIN(SDXI_GET_RKEY_LIST, 0xc0185305);
PIN(SDXI_GET_RKEYS, 0xc0105306);
PIN(SDXI_SET_RKEYS, 0xc0305307);
PIN(SDXI_CREATE_CXT, 0xc0405308);
PIN(SDXI_CXT_EVENTFD, 0xc0245309);
PIN(SDXI_GET_AKEY_LIST, 0xc018530a);
PIN(SDXI_GET_AKEYS, 0xc010530b);
PIN(SDXI_SET_AKEYS, 0xc030530c);
PIN(SDXI_ADMIN_DISC, 0xc038530d);
PIN(SDXI_ADMIN_VENDOR, 0xc060530e);
PIN(SDXI_QUIESCE_CXT, 0xc010530f);
PIN(SDXI_CREATE_GRANT, 0xc0185380);
PIN(SDXI_ATTACH_GRANT, 0xc0105381);
PIN(SDXI_DETACH_GRANT, 0xc0105382);
PIN(SDXI_REVOKE_GRANT, 0xc0085383);
PIN(SDXI_EXPORT_GRANT, 0xc0105384);
PIN(SDXI_ATTACH_RKEY, 0xc0105385);
PIN(SDXI_GET_REASON, 0xc1005386);

PIN(SDXI_DEV_ATTR_GSR, 1);
PIN(SDXI_DEV_ATTR_GRP_ID, 2);
PIN(SDXI_DEV_ATTR_MAX_BUFFER, 3);
PIN(SDXI_DEV_ATTR_MAX_AKEY_SZ, 4);
PIN(SDXI_DEV_ATTR_MAX_RKEY_SZ, 5);
PIN(SDXI_DEV_ATTR_MAX_CXT, 6);
PIN(SDXI_KEY_COMMIT_NONE, 0);
PIN(SDXI_KEY_COMMIT_ALL, 1);
PIN(SDXI_KEY_COMMIT_PARTIAL, 2);
PIN(SDXI_AKEY_SELF, 1);
PIN(SDXI_USER_AKEYS, 256);
PIN(SDXI_USER_RKEYS, 256);
PIN(SDXI_GRANT_INTERRUPT, 1);
PIN(sizeof(struct sdxi_key_entry), 24);

FIELD(uapi_info_args, argsz, 0, 4);
FIELD(uapi_info_args, flags, 4, 4);
FIELD(uapi_info_args, uapi_major, 8, 2);
FIELD(uapi_info_args, uapi_minor, 10, 2);
FIELD(uapi_info_args, cap_words, 12, 2);
FIELD(uapi_info_args, caps, 16, 32);

FIELD(dev_info_args, hw_major, 8, 2);
FIELD(dev_info_args, hw_minor, 10, 2);
FIELD(dev_info_args, cap0, 16, 8);
FIELD(dev_info_args, cap1, 24, 8);
FIELD(dev_info_args, sts0, 32, 8);

FIELD(dev_attr_args, attr, 8, 8);
FIELD(dev_attr_args, val, 16, 8);

FIELD(key_entry, index, 0, 4);
FIELD(key_entry, data, 8, 16);

FIELD(key_list_args, buf_size, 8, 4);
FIELD(key_list_args, nentries, 12, 4);
FIELD(key_list_args, nvalid, 16, 4);
FIELD(key_list_args, data[0], 24, 1);

FIELD(get_keys_args, nkeys, 8, 4);
FIELD(get_keys_args, entries[0], 16, 24);

FIELD(set_keys_args, timeout_ms, 8, 4);
FIELD(set_keys_args, nkeys, 12, 4);
FIELD(set_keys_args, cst_flags, 16, 4);
FIELD(set_keys_args, commit_state, 20, 4);
FIELD(set_keys_args, first_failed_index, 24, 4);
FIELD(set_keys_args, entries[0], 48, 24);

FIELD(create_cxt_args, opb_000_enb, 8, 4);
FIELD(create_cxt_args, pasid, 12, 4);
FIELD(create_cxt_args, ds_ring_entries, 16, 4);
FIELD(create_cxt_args, ds_ring_base, 24, 8);
FIELD(create_cxt_args, cxt_sts_base, 32, 8);
FIELD(create_cxt_args, write_index_base, 40, 8);
FIELD(create_cxt_args, doorbell_mmap_base, 48, 8);
FIELD(create_cxt_args, cxt_fd, 56, 4);

FIELD(cxt_eventfd_args, eventfd, 8, 4);
FIELD(cxt_eventfd_args, intr_akey, 12, 2);
FIELD(cxt_eventfd_args, intr_num, 16, 4);

FIELD(quiesce_cxt_args, timeout_ms, 8, 4);
FIELD(quiesce_cxt_args, cst_flags, 12, 4);

FIELD(admin_disc_args, timeout_ms, 8, 4);
FIELD(admin_disc_args, cst_flags, 12, 4);
FIELD(admin_disc_args, index.start, 16, 2);
FIELD(admin_disc_args, index.end, 18, 2);
FIELD(admin_disc_args, buf_size, 20, 4);
FIELD(admin_disc_args, buf_uptr, 24, 8);

FIELD(admin_vendor_args, guid, 8, 16);
FIELD(admin_vendor_args, op, 24, 4);
FIELD(admin_vendor_args, timeout_ms, 28, 4);
FIELD(admin_vendor_args, cst_flags, 32, 4);
FIELD(admin_vendor_args, in_uptr, 40, 8);
FIELD(admin_vendor_args, in_size, 48, 4);
FIELD(admin_vendor_args, out_uptr, 56, 8);
FIELD(admin_vendor_args, out_size, 64, 4);

PIN(sizeof(struct sdxi_qos_devupd_in), 4);
FIELD(qos_devupd_in, device_maxbw, 0, 4);

PIN(sizeof(struct sdxi_qos_poolupd_in), 12);
FIELD(qos_poolupd_in, pool_num, 0, 2);
FIELD(qos_poolupd_in, operation, 2, 1);
FIELD(qos_poolupd_in, pool_maxbw, 4, 4);
FIELD(qos_poolupd_in, pool_minbw, 8, 4);

PIN(sizeof(struct sdxi_qos_fnupd_in), 12);
FIELD(qos_fnupd_in, pool_num, 0, 2);
FIELD(qos_fnupd_in, flags, 2, 2);
FIELD(qos_fnupd_in, vf_num, 4, 2);
FIELD(qos_fnupd_in, cxt_start, 6, 2);
FIELD(qos_fnupd_in, cxt_end, 8, 2);

PIN(sizeof(struct sdxi_qos_tel_in), 12);
FIELD(qos_tel_in, pool_num, 0, 2);
FIELD(qos_tel_in, flags, 2, 2);
FIELD(qos_tel_in, vf_num, 4, 2);
FIELD(qos_tel_in, cxt_num, 6, 2);
FIELD(qos_tel_in, query, 8, 1);

FIELD(create_grant_args, grant_fd, 8, 4);
FIELD(create_grant_args, options, 12, 4);
FIELD(create_grant_args, eventfd, 16, 4);

FIELD(attach_grant_args, grant_fd, 8, 4);
FIELD(attach_grant_args, akey, 12, 2);

FIELD(detach_grant_args, akey, 8, 2);

FIELD(export_grant_args, sfunc, 8, 2);
FIELD(export_grant_args, rkey, 10, 2);

FIELD(attach_rkey_args, sfunc, 8, 2);
FIELD(attach_rkey_args, rkey, 10, 2);
FIELD(attach_rkey_args, akey, 12, 2);

FIELD(reason_args, text, 8, 248);
