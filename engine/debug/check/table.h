/* SPDX-License-Identifier: MIT */
/*
 * The table of checks, from which the messages and docs/findings.md are made.
 * Whoever includes it defines CHECK(name, id, severity, field, rule, fix).
 *
 * A check is one mistake with one fix, and its ID never changes. It is an ERROR
 * if docs/programming.md states its rule without a mark, and no correct program
 * can raise it. Otherwise it is a WARNING. The texts are Markdown.
 */
/* clang-format off */

#define KIND "Bring-up"

CHECK(REGISTER_TIMING, "register-timing", WARNING, "`CTL0`",
      "Some registers may be written only in some states.",
      "Write the register in `GSV_STOP`.")

CHECK(NO_EFFECT, "no-effect", WARNING, "`CXT_STS.state`",
      "A start or a doorbell needs a valid context.",
      "Build the context first.")

#undef KIND
#define KIND "Fields"

CHECK(RESERVED_BIT, "reserved-bit", ERROR, "Any",
      "Reserved bits are written as 0.",
      "Zero the structure before filling it in.")

CHECK(BUFFERS_OVERLAP, "buffers-overlap", ERROR,
      "`addr0`, `addr1`, `ret_data_ptr`, `csb_ptr`",
      "A descriptor's source, destination, returned value and completion "
      "block must not overlap.",
      "Move overlapping data through a third buffer.")

#undef KIND
#define KIND "The ring and the doorbell"

CHECK(SLOT_REWRITTEN, "slot-rewritten", ERROR, "A ring slot",
      "A slot is the function's from when it is valid until `Read_Index` has "
      "passed it. A clear `vl` does not free it.",
      "Wait until `Write_Index - Read_Index` leaves room before writing a "
      "slot.")

CHECK(PUBLISHED_EARLY, "published-early", ERROR, "`vl`, `Write_Index`",
      "The function may take a descriptor as soon as it has `vl` and "
      "`Write_Index` covers it, with no doorbell. So it must be complete by "
      "then. This is seen only under TCG.",
      "Write the body, then a write barrier, then the header with `vl`.")

CHECK(NEVER_RUNG, "never-rung", ERROR, "The doorbell",
      "The function need not look at a descriptor until a doorbell follows "
      "its valid bit.",
      "Write the doorbell after the valid bit.")

#undef KIND
#define KIND "Ordering"

#undef KIND
#define KIND "Ownership"

#undef KIND
#define KIND "Freed memory"

CHECK(DMA_AFTER_FREE, "dma-after-free", ERROR,
      "A buffer, a completion block, a ring, a table or the error log",
      "Memory stays allocated for as long as the function may read or write "
      "it. This is seen only in a guest with KASAN.",
      "Free the memory only after the descriptor has completed, or after a "
      "stop and its `SYNC`.")

CHECK(DMA_OUT_OF_BOUNDS, "dma-out-of-bounds", ERROR,
      "The address or length of a buffer or structure",
      "All that the function reads or writes lies within an allocation. This "
      "is seen only in a guest with KASAN.",
      "Allocate the whole length, and remember that a descriptor holds a "
      "length less one.")

#undef KIND
#define KIND "Updates"

CHECK(TABLES_CHANGED, "tables-changed", ERROR, "`CXT_CTL`",
      "A function may cache a valid entry.",
      "Send `CXT_UPD` and a `SYNC`.")

CHECK(KEY_CHANGED, "key-changed", ERROR, "An AKey",
      "A function may cache a valid entry.",
      "Send `AKEY_UPD` and a `SYNC`.")

#undef KIND
#define KIND "Lifecycle"

#undef KIND
