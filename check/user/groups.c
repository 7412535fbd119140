// SPDX-License-Identifier: MIT
/* SDXI 1.1: a driver finds each group by its GUID, and guards the QoS group. */
#include <sdxi/crc.h>
#include <sdxi/qos.h>

#include "cases.h"
#include "context.h"

#define DISCOVERY "user-discovery"
#define QOS       "user-qos"

#define RECORDS (SDXI_LAST_GATED_TYPE + 1)

static const struct sdxi_guid crc_guid = SDXI_GUID_CRC;
static const struct sdxi_guid qos_guid = SDXI_GUID_AMD_QOS;

static int discover(const struct context *cxt, struct sdxi_guid *records,
                    size_t size)
{
    return request(cxt->device, SDXI_ADMIN_DISC,
                   &ARGS(admin_disc, .index = {0, RECORDS - 1},
                         .buf_size = size, .buf_uptr = address_of(records)));
}

static unsigned int type_of(const struct sdxi_guid *records,
                            const struct sdxi_guid *guid)
{
    for (unsigned int type = 1; type < RECORDS; type++)
        if (sdxi_guid_equal(&records[type], guid))
            return type;
    return 0;
}

static void require_records(const struct sdxi_guid *records, uint32_t offered)
{
    static const struct sdxi_guid none;

    for (unsigned int type = SDXI_FIRST_DISCOVERED_TYPE; type < RECORDS; type++)
        require(
            !(offered & SDXI_BIT(type)) ||
                !sdxi_guid_equal(&records[type], &none),
            DISCOVERY,
            "ADMIN_DISC has no GUID for type %u, which the function offers.",
            type);
}

static void require_crc(struct context *cxt, unsigned int type)
{
    char *page = map(PAGE, MAP_PRIVATE);
    uint32_t *result = map(PAGE, MAP_PRIVATE);
    struct sdxi_desc desc;

    progress("compute a CRC");
    memcpy(page, "123456789", sizeof("123456789"));
    sdxi_prep_crc(&desc, type, sdxi_crc_32c(), address_of(result),
                  SDXI_AKEY_SELF, address_of(page), strlen(page));
    require(context_run(cxt, &desc) == COMPLETED && *result == 0xe3069283,
            DISCOVERY, "A context that was granted CRC cannot compute one.");
}

static void require_qos_withheld(const struct context *cxt, unsigned int type)
{
    struct context other;

    require(!(cxt->args.opb_000_enb & SDXI_BIT(type)), DISCOVERY,
            "A context was granted type %u, which is the QoS group.", type);
    context_prepare(&other);
    other.args.opb_000_enb = SDXI_BIT(type);
    require(context_create(&other), DISCOVERY,
            "A context that asked for the QoS group was created.");
}

void check_discovery(void)
{
    struct sdxi_dev_info_args info = ARGS(dev_info);
    struct sdxi_guid records[RECORDS] = {0};
    unsigned int crc, qos;
    struct context cxt;
    int error;

    context_open(&cxt);
    if (!driver_offers(cxt.device, SDXI_UAPI_CAP_ADMIN_DISC))
        unsupported("The driver offers no ADMIN_DISC.");
    request(cxt.device, SDXI_GET_DEV_INFO, &info);
    progress("discover the operation groups");
    error = discover(&cxt, records, sizeof(records));
    if (!info.hw_minor) {
        require_errno(error, EOPNOTSUPP, DISCOVERY, "ADMIN_DISC on SDXI 1.0");
        require_working(&cxt, DISCOVERY, "after ADMIN_DISC on SDXI 1.0");
        return;
    }
    if (error == EOPNOTSUPP)
        unsupported("The driver treats the function as one of SDXI 1.0.");
    require_errno(error, 0, DISCOVERY, "ADMIN_DISC");
    require_errno(discover(&cxt, records, sizeof(records) - 1), ENOSPC,
                  DISCOVERY, "ADMIN_DISC with too little room");
    require_records(records, SDXI_GET(SDXI_CAP1_OPB_000_CAP, info.cap1));

    crc = type_of(records, &crc_guid);
    qos = type_of(records, &qos_guid);
    if (qos)
        require_qos_withheld(&cxt, qos);
    require(!crc || cxt.args.opb_000_enb & SDXI_BIT(crc), DISCOVERY,
            "A default context was not granted type %u, which is CRC.", crc);
    if (crc)
        require_crc(&cxt, crc);
}

static int ask_qos(const struct context *cxt, uint32_t op, void *in,
                   size_t in_size)
{
    struct sdxi_admin_vendor_args args = ARGS(
        admin_vendor, .op = op, .in_uptr = address_of(in), .in_size = in_size);

    memcpy(&args.guid, &qos_guid, sizeof(qos_guid));
    return request(cxt->device, SDXI_ADMIN_VENDOR, &args);
}

void check_qos(void)
{
    static const struct {
        struct sdxi_qos_poolupd_in pool;
        int wanted;
        const char *text;
    } requests[] = {
        {{1, SDXI_QOS_CREATE, 0, 500, 100}, 0, "Creating a pool"},
        {{1, SDXI_QOS_CREATE, 0, 500, 100}, EEXIST, "Creating it again"},
        {{2, SDXI_QOS_UPDATE, 0, 500, 100}, ENOENT, "Updating an unused pool"},
        {{1, SDXI_QOS_UPDATE, 0, 100, 500}, EINVAL, "A minbw above the maxbw"},
        {{1, SDXI_QOS_UPDATE, 0, UINT32_MAX, UINT32_MAX},
         EINVAL,
         "A minbw above the device's limit"},
        {{0, SDXI_QOS_DESTROY, 0, 0, 0}, EINVAL, "Destroying pool 0"},
        {{1, SDXI_QOS_DESTROY, 0, 0, 0}, 0, "Destroying the pool"},
    };
    struct context cxt;

    context_open(&cxt);
    if (!driver_offers(cxt.device, SDXI_UAPI_CAP_ADMIN_VENDOR) ||
        ask_qos(&cxt, 0, NULL, 0) == EOPNOTSUPP)
        unsupported("The driver has no handler for AMD's QoS group.");
    progress("make good and bad requests for pools");
    for (size_t i = 0; i < sizeof(requests) / sizeof(requests[0]); i++) {
        struct sdxi_qos_poolupd_in pool = requests[i].pool;

        require_errno(ask_qos(&cxt, SDXI_QOS_OP_POOLUPD, &pool, sizeof(pool)),
                      requests[i].wanted, QOS, requests[i].text);
    }
    require_working(&cxt, QOS, "after QoS requests");
    require_new_context(QOS, "after QoS requests");
}
