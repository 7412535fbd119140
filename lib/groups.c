/* SPDX-License-Identifier: MIT */
/* Finding a context's operation groups by GUID. See groups.h. */
#include <stdio.h>

#include "internal.h"

static const struct sdxi_guid no_guid;
static const struct sdxi_guid dma_guid = SDXI_GUID_DMA;
static const struct sdxi_guid atomic_guid = SDXI_GUID_ATOMIC;
static const struct sdxi_guid intr_guid = SDXI_GUID_INTR;
static const struct sdxi_guid crc_guid = SDXI_GUID_CRC;
static const struct sdxi_guid qos_guid = SDXI_GUID_AMD_QOS;

struct spelling {
    char text[sizeof("00000000-0000-0000-0000-000000000000")];
};

static struct spelling spell(const struct sdxi_guid *guid)
{
    const uint8_t *b = guid->bytes;
    struct spelling spelling;

    snprintf(spelling.text, sizeof(spelling.text),
             "%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-"
             "%02x%02x%02x%02x%02x%02x",
             b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6], b[8], b[9], b[10],
             b[11], b[12], b[13], b[14], b[15]);
    return spelling;
}

void add_group(struct op_groups *groups, unsigned int type,
               const struct sdxi_guid *guid)
{
    groups->guids[type] = *guid;
    if (sdxi_guid_equal(guid, &crc_guid))
        groups->crc_type = type;
}

void add_fixed_groups(struct op_groups *groups, uint32_t offered)
{
    add_group(groups, SDXI_GRP_DMA, &dma_guid);
    if (offered & ATOMIC_GROUPS)
        add_group(groups, SDXI_GRP_ATOMIC, &atomic_guid);
    if (offered & SDXI_OPB_INTR)
        add_group(groups, SDXI_GRP_INTR, &intr_guid);
}

unsigned int type_of_group(const struct op_groups *groups,
                           const struct sdxi_guid *guid)
{
    if (sdxi_guid_equal(guid, &no_guid))
        return 0;
    for (unsigned int type = 1; type < ARRAY_SIZE(groups->guids); type++) {
        if (sdxi_guid_equal(guid, &groups->guids[type]))
            return type;
    }
    return 0;
}

static int explain_not_granted(const struct sdxi_client *c, unsigned int type,
                               const struct sdxi_guid *guid)
{
    const char *why =
        "an administrator can allow it for new clients with sdxictl allow ";
    struct spelling name = spell(guid);
    bool can_be_allowed = false;

    if (type == SDXI_GRP_ATOMIC)
        why = "it needs PCIe AtomicOps up to a root port";
    else if (type == SDXI_GRP_INTR)
        why = "the driver gives it no interrupts";
    else if (sdxi_guid_equal(guid, &qos_guid))
        why = "only the admin context can use it";
    else
        can_be_allowed = true;
    return explain(
        c, -EPERM,
        "the operation group %s is not granted to this context: %s%s",
        name.text, why, can_be_allowed ? name.text : "");
}

int sdxi_client_find_group(struct sdxi_client *client,
                           const struct sdxi_guid *guid)
{
    PROTECT_CALLER();
    const struct op_groups *groups;
    unsigned int type;

    forget_explanation();
    if (is_inherited(client))
        return -EBADF;
    groups = groups_of(client);
    type = type_of_group(groups, guid);
    if (type)
        return is_granted(groups, type)
                   ? (int)type
                   : explain_not_granted(client, type, guid);
    if (groups->discovery_error)
        return explain(client, groups->discovery_error,
                       "discovery failed when the client was opened: %m");
    return explain(client, -EOPNOTSUPP,
                   "the function lacks the operation group %s",
                   spell(guid).text);
}

/* A switch holds the lock throughout, so it comes wholly before or after. */
static bool begin_to_rely(struct sdxi_client *c, unsigned int type)
{
    PROTECT_CALLER();
    bool granted;

    pthread_mutex_lock(&c->lock);
    granted = is_granted(groups_of(c), type);
    if (granted)
        store_once(&c->relied_on, c->relied_on | SDXI_BIT(type));
    pthread_mutex_unlock(&c->lock);
    return granted;
}

bool rely_on_group(struct sdxi_client *c, unsigned int type)
{
    return load_once(&c->relied_on) & SDXI_BIT(type) || begin_to_rely(c, type);
}

int check_groups_are_kept(const struct sdxi_client *c,
                          const struct op_groups *next)
{
    uint32_t lost = c->relied_on & ~next->granted;
    int type;

    if (!lost)
        return 0;
    type = __builtin_ctz(lost);
    return explain(c, -EOPNOTSUPP,
                   "the client has used the operation group %s, of type %d, "
                   "and the software function lacks it: SDXI_PLUGIN can name a "
                   "plug-in that has it",
                   spell(&groups_of(c)->guids[type]).text, type);
}
