// SPDX-License-Identifier: GPL-2.0-only
/* Splitting transfers, at sizes that no guest has the memory for. */
#include <kunit/test.h>
#include <linux/bitfield.h>
#include <linux/sizes.h>

#include "dma/split.h"

#define DST	0x100000000000ULL
#define SRC	0x200000000000ULL

static const u64 limits[] = { SZ_2M, SZ_4G, SZ_8G };
static const u64 offsets[] = { 0, 1, SZ_4K - 1 };
static const u64 lengths[] = {
	1, SZ_4K - 1, SZ_4K, SZ_4K + 1, SZ_8K, SZ_2M, SZ_2M + 1, SZ_4G, SZ_4G + 1, SZ_8G + 5,
};

/* Read back as the function would, so that a field that overflows shows. */
static u64 bytes_written(struct kunit *test, const struct sdxi_desc *desc)
{
	u32 param = le32_to_cpu(desc->param);

	if (sdxi_desc_op(desc) == SDXI_OP_COPY)
		return param + 1ULL;
	KUNIT_ASSERT_EQ(test, sdxi_desc_op(desc), SDXI_OP_REPCOPY);
	KUNIT_ASSERT_EQ(test, param, 0);
	KUNIT_ASSERT_EQ(test, le64_to_cpu(desc->addr1) % SZ_4K, 0);
	return (le32_get_bits(desc->num, SDXI_REPCOPY_NUM) + 1ULL) * SZ_4K;
}

static void check_split(struct kunit *test, bool fill, u64 dst, u64 len, u64 limit)
{
	u64 most = DIV_ROUND_UP(len, min(limit, SZ_4G)) + (fill ? 2 : 0);
	struct sdxi_desc desc;

	for (u64 done = 0, size; done < len; done += size) {
		u64 src = fill ? SRC : SRC + done;

		size = (fill ? sdxi_split_fill : sdxi_split_copy)(&desc, 0, dst + done, src,
								  len - done, limit);
		KUNIT_ASSERT_GT(test, most--, 0);
		KUNIT_ASSERT_EQ(test, size, bytes_written(test, &desc));
		KUNIT_ASSERT_LE(test, size, min(limit, len - done));
		KUNIT_ASSERT_EQ(test, le64_to_cpu(desc.addr0), src);
		KUNIT_ASSERT_EQ(test, le64_to_cpu(desc.addr1), dst + done);
		if (fill && sdxi_desc_op(&desc) == SDXI_OP_COPY)
			KUNIT_ASSERT_LE(test, size, SZ_4K);
	}
}

static void check_splits(struct kunit *test, bool fill)
{
	for (int i = 0; i < ARRAY_SIZE(limits); i++)
		for (int j = 0; j < ARRAY_SIZE(offsets); j++)
			for (int k = 0; k < ARRAY_SIZE(lengths); k++)
				check_split(test, fill, DST + offsets[j], lengths[k], limits[i]);
}

static void pieces_cover_a_copy(struct kunit *test)
{
	check_splits(test, false);
}

static void pieces_cover_a_fill(struct kunit *test)
{
	check_splits(test, true);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pieces_cover_a_copy),
	KUNIT_CASE(pieces_cover_a_fill),
	{ }
};

static struct kunit_suite split_suite = {
	.name = "sdxi-split",
	.test_cases = cases,
};
kunit_test_suite(split_suite);
