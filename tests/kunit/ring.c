// SPDX-License-Identifier: GPL-2.0-only
/* What a producer concludes from a ring's indexes and completion blocks. */
#include <kunit/test.h>

#include "core/ring.h"

static int ring_init(struct kunit *test)
{
	struct sdxi_ring *ring = kunit_kzalloc(test, sizeof(*ring), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ring);
	ring->mem = kunit_kzalloc(test, sizeof(*ring->mem), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, ring->mem);
	test->priv = ring;
	return 0;
}

static unsigned int room(struct kunit *test, u64 tail, u64 read_index, u64 head)
{
	struct sdxi_ring *ring = test->priv;

	ring->tail = tail;
	ring->head = head;
	ring->mem->sts.read_index = cpu_to_le64(read_index);
	return sdxi_ring_room(ring);
}

static void a_slot_is_free_once_read_and_retired(struct kunit *test)
{
	static const u64 bases[] = { 0, SDXI_RING_SIZE - 3, U32_MAX - 3, S64_MAX - 3 };

	for (int i = 0; i < ARRAY_SIZE(bases); i++) {
		u64 n = bases[i];

		KUNIT_EXPECT_EQ(test, room(test, n, n, n), SDXI_RING_SIZE);
		KUNIT_EXPECT_EQ(test, room(test, n, n + 7, n + 7), SDXI_RING_SIZE - 7);
		KUNIT_EXPECT_EQ(test, room(test, n + 7, n + 2, n + 7), SDXI_RING_SIZE - 5);
		KUNIT_EXPECT_EQ(test, room(test, n, n + 1, n + SDXI_RING_SIZE), 0);
		KUNIT_EXPECT_EQ(test, room(test, n + 1, n + 1, n + SDXI_RING_SIZE), 1);
	}
}

static void a_wild_read_index_frees_no_slot(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, room(test, 5000, U64_MAX, 5010), SDXI_RING_SIZE - 10);
	KUNIT_EXPECT_EQ(test, room(test, 5000, 0, 5010), 0);
}

static void the_error_flag_counts_once_signalled(struct kunit *test)
{
	struct sdxi_ring *ring = test->priv;
	struct sdxi_cst_blk *block = &ring->mem->blocks[3];
	u64 index = 5 * SDXI_RING_SIZE + 3;

	block->signal = cpu_to_le64(1);
	block->flags = cpu_to_le32(SDXI_CST_ER);
	KUNIT_EXPECT_EQ(test, sdxi_ring_result(ring, index), -EINPROGRESS);
	block->signal = 0;
	KUNIT_EXPECT_EQ(test, sdxi_ring_result(ring, index), -EIO);
	block->flags = 0;
	KUNIT_EXPECT_EQ(test, sdxi_ring_result(ring, index), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_slot_is_free_once_read_and_retired),
	KUNIT_CASE(a_wild_read_index_frees_no_slot),
	KUNIT_CASE(the_error_flag_counts_once_signalled),
	{ }
};

static struct kunit_suite ring_suite = {
	.name = "sdxi-ring",
	.init = ring_init,
	.test_cases = cases,
};
kunit_test_suite(ring_suite);
