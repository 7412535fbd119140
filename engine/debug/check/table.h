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

CHECK(RING_OVERRUN, "ring-overrun", ERROR, "`Write_Index`",
      "`Write_Index` is never more than `ds_ring_sz` above `Read_Index`.",
      "Wait until `Write_Index - Read_Index` leaves room before advancing it.")

CHECK(WRITE_INDEX_WENT_BACK, "write-index-went-back", ERROR, "`Write_Index`",
      "`Write_Index` only counts up while its context runs.",
      "Fill unwanted slots with `NOP`, or stop the context before emptying "
      "its ring.")

CHECK(WRITE_INDEX_NOT_ADVANCED, "write-index-not-advanced", ERROR,
      "`Write_Index`",
      "The function takes only descriptors below the `Write_Index` in memory, "
      "whatever the doorbell says.",
      "Store the new `Write_Index` before writing the doorbell.")

CHECK(DOORBELL_WITHOUT_WORK, "doorbell-without-work", WARNING, "`Write_Index`",
      "A doorbell does nothing for a valid descriptor that `Write_Index` has "
      "not passed.",
      "Advance `Write_Index`, and write its new value to the doorbell.")

CHECK(READ_INDEX_WRITTEN, "read-index-written", ERROR, "`CXT_STS.read_index`",
      "Only the function writes `Read_Index` while its context runs.",
      "Stop the context, and wait for the stop, before emptying its ring.")

CHECK(DOORBELL_WIDTH, "doorbell-width", ERROR, "The doorbell",
      "A doorbell is one 64-bit write. Hardware may ignore any other.",
      "Ring with `writeq()`, or with one store of a `uint64_t`.")

CHECK(DOORBELL_VALUE, "doorbell-value", ERROR, "The doorbell",
      "A doorbell's value is the new `Write_Index`: a count that never wraps, "
      "and not a slot's number.",
      "Write the index that follows the last descriptor.")

CHECK(DOORBELL_BEFORE_VALID, "doorbell-before-valid", ERROR, "The doorbell",
      "The function need not look at a descriptor until a doorbell follows "
      "its valid bit.",
      "Set `vl`, and only then write the doorbell.")

CHECK(NEVER_RUNG, "never-rung", WARNING, "The doorbell",
      "The function need not look at a descriptor until a doorbell follows "
      "its valid bit. Software that cancels its work may leave one unrung.",
      "Write the doorbell after the valid bit.")

CHECK(START_NOT_RUNG, "start-not-rung", WARNING, "`dv`",
      "A start with `dv` = 0 is no doorbell, and a doorbell before the start "
      "is lost. Hardware leaves queued work waiting.",
      "Write the doorbell once the start has completed.")

#undef KIND
#define KIND "Ordering"

CHECK(MISSING_FENCE, "missing-fence", ERROR, "`fe`",
      "A context's operations may overlap, and finish in any order. Two that "
      "touch the same bytes need an order, unless both read or both are "
      "atomic. `Read_Index` does not prove that the first is done.",
      "Set `fe` in the later descriptor, or wait for the earlier one's "
      "completion signal first.")

CHECK(INTERRUPT_NOT_FENCED, "interrupt-not-fenced", ERROR, "`fe`",
      "An `INTR` without a fence may overtake the work that it reports.",
      "Set `fe` in the `INTR`.")

CHECK(FLAG_NOT_FENCED, "flag-not-fenced", WARNING, "`fe`",
      "A `WRT_IMM` or an atomic operation without a fence may overtake the "
      "copy before it, and so cannot report that copy.",
      "Set `fe` in the descriptor that writes the flag.")

#undef KIND
#define KIND "Ownership"

CHECK(BLOCK_OVERWRITTEN, "block-overwritten", ERROR, "`CST_BLK.signal`",
      "A completion block is the function's until its signal has changed.",
      "Keep the block alive, and leave it alone, until the descriptor has "
      "completed or its context has stopped.")

CHECK(BLOCK_REUSED, "block-reused", ERROR, "`csb_ptr`",
      "Each descriptor subtracts 1 from its signal, so a block that is used "
      "again in flight reaches 0 while work remains.",
      "Give each descriptor in flight a block of its own, or start a shared "
      "signal at their number.")

CHECK(BLOCK_SHARED, "block-shared", WARNING, "`csr`",
      "With `csr` = 1 hardware may store 0 instead of subtracting, so "
      "descriptors can share a block only with `csr` = 0.",
      "Clear `csr`, or give each descriptor a block of its own.")

CHECK(SIGNAL_UNDERFLOW, "signal-underflow", WARNING, "`CST_BLK.signal`",
      "With `csr` = 0 the function subtracts 1, so a signal that is 0 already "
      "never comes back to 0.",
      "Set the signal to 1, or to the number of descriptors that share it, "
      "before setting `vl`.")

CHECK(BLOCK_NOT_CLEARED, "block-not-cleared", WARNING, "`CST_BLK.er`",
      "The function never clears `er`, so an old failure shows again.",
      "Zero the whole block before each use.")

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
