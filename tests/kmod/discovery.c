// SPDX-License-Identifier: GPL-2.0-only
/* A module's use of SDXI 1.1. Unlike the suites named sdxi-*, this one needs that version. */
#include <sdxi/crc.h>

#include "fixture.h"
#include "sdxi-client.h"

static void a_client_finds_crc_and_not_qos(struct kunit *test)
{
	static const struct sdxi_guid crc = SDXI_GUID_CRC, qos = SDXI_GUID_AMD_QOS, none;
	struct sdxi_client *client = sdxi_client_open("sdxi0");
	struct fixture *f = test->priv;
	struct sdxi_desc desc;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, client);
	KUNIT_EXPECT_EQ(test, sdxi_client_find_group(client, &qos), -EPERM);
	KUNIT_EXPECT_EQ(test, sdxi_client_find_group(client, &none), -ENOENT);

	memcpy(f->dst + 8, "123456789", 9);
	sdxi_prep_crc(&desc, sdxi_client_find_group(client, &crc), sdxi_crc_zlib(), f->dst_dma,
		      SDXI_CLIENT_AKEY, f->dst_dma + 8, 9);
	KUNIT_EXPECT_EQ(test, sdxi_client_run(client, &desc, 1, WAIT_LIMIT), 0);
	KUNIT_EXPECT_EQ(test, le32_to_cpup((__le32 *)f->dst), 0xcbf43926);
	sdxi_client_close(client);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_client_finds_crc_and_not_qos),
	{ }
};

static struct kunit_suite discovery_suite = {
	.name = "discovery",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};
kunit_test_suite(discovery_suite);
