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

CHECK(FUNCTION_NOT_STOPPED, "function-not-stopped", ERROR,
      "`CXT_L2`, `CTL0.fn_gsr`",
      "`CXT_L2` and `GSRV_ACTIVE` count only in `GSV_STOP`, and an earlier "
      "owner may have left the function in any state.",
      "Read `STS0` first, and take the function to `GSV_STOP` with a stop "
      "request, or from `GSV_ERROR` with `GSRV_RESET`.")

CHECK(NO_CONTEXT_TABLE, "no-context-table", ERROR,
      "`CXT_L2`",
      "A function finds its contexts through `CXT_L2`, which a PCI reset "
      "clears.",
      "Write the address of the level-2 table to `CXT_L2` before requesting "
      "`GSRV_ACTIVE`, also after a reset or a suspend.")

CHECK(STATE_AS_REQUEST, "state-as-request", ERROR,
      "`CTL0.fn_gsr`",
      "Requests are not numbered like the states that they lead to. The state "
      "`GSV_ACTIVE` is 2, but the request 2 is a hard stop.",
      "Write `GSRV_ACTIVE`, which is 3.")

CHECK(NO_BUS_MASTER, "no-bus-master", ERROR,
      "The PCI command register",
      "A function reaches its tables, its rings and its interrupts only as a "
      "bus master in D0.",
      "Call `pci_set_master()` before activating the function.")

CHECK(DOORBELL_WHILE_STOPPED, "doorbell-while-stopped", WARNING,
      "The doorbell",
      "A function that is not in `GSV_ACTIVE` drops a doorbell, and does not "
      "remember it.",
      "Request `GSRV_ACTIVE` and wait for `GSV_ACTIVE` before ringing.")

CHECK(ADMIN_NOT_RUNNING, "admin-not-running", ERROR,
      "`CXT_STS.state` of context 0",
      "No descriptor can start context 0, and a function stop leaves it in "
      "`CXTV_STOP_FN`.",
      "Make the entries of context 0 valid, and store `CXTV_RUN` in its "
      "`CXT_STS` at each activation.")

CHECK(START_IGNORED, "start-ignored", WARNING,
      "`cxt_start`, `CXT_STS.state`",
      "A start skips a context that is past `CTL2.max_cxt`, is not valid or "
      "is in `CXTV_ERR_FN`, and still succeeds.",
      "Set `vl` in the level-2 entry, the level-1 entry and `CXT_CTL`, and "
      "store `CXTV_STOP_SW`, before the start.")

CHECK(DOORBELL_IGNORED, "doorbell-ignored", WARNING,
      "The doorbell, `CXT_STS.state`",
      "A doorbell does nothing unless its context is valid, within "
      "`CTL2.max_cxt` and in `CXTV_RUN`.",
      "Start the context and wait for that to complete, and ring at its "
      "number times the stride of `CAP0.db_stride`.")

CHECK(RING_SIZE_LOGARITHM, "ring-size-logarithm", ERROR,
      "`CXT_CTL.ds_ring_sz`",
      "Unlike the other sizes, `ds_ring_sz` is a plain count, and hardware "
      "needs at least 1024. A size from 10 to 31, other than 16, is taken for "
      "a logarithm.",
      "Write the number of entries, such as 1024.")

CHECK(SMALL_RING, "small-ring", WARNING,
      "`CXT_CTL.ds_ring_sz`",
      "Hardware may need a ring of at least 1024 entries, although this "
      "device takes any size.",
      "Use 1024 entries or more.")

CHECK(MSIX_OFF, "msix-off", ERROR,
      "The MSI-X capability",
      "A function has no interrupt pin, so it loses an interrupt while MSI-X "
      "is off.",
      "Call `pci_alloc_irq_vectors()` before submitting an `INTR`.")

CHECK(VECTOR_NOT_SET_UP, "vector-not-set-up", WARNING,
      "`intr_num`, the MSI-X table",
      "An interrupt reaches software only through a vector that has been set "
      "up and unmasked. Errors use vector 0.",
      "Allocate enough vectors, call `request_irq()` for this one, and put "
      "its index into `intr_num`, and not its Linux IRQ number.")

CHECK(LIMIT_TOO_HIGH, "limit-too-high", WARNING,
      "`CTL2`, `RKEY.sz`",
      "A limit that software chooses is at most that of `CAP0` or `CAP1`. "
      "`max_cxt` is the highest number, and not the count.",
      "Take the smaller of the limit that you want and the one on offer.")

#undef KIND
#define KIND "Fields"

CHECK(RESERVED_BIT, "reserved-bit", ERROR,
      "Any register, table entry, AKey or descriptor",
      "Reserved bits are written as 0. Of each structure, the first that is "
      "set is reported.",
      "Zero the whole structure before filling it in, also when a ring slot "
      "is used again.")

CHECK(MISALIGNED_ADDRESS, "misaligned-address", ERROR,
      "Any pointer",
      "A pointer field holds only the upper bits of an address, in place, so "
      "the function drops or misreads the lower ones.",
      "Align the object as the message says, and do not shift its address.")

CHECK(BAD_ENCODING, "bad-encoding", ERROR,
      "`bsize`, `nsize`, `num`, `osz`, `max_buffer`, `intr_num`, `pasid`",
      "A value must fit its field. A length or a count is stored as one less "
      "than its value, and `REPCOPY` works in whole pages of 4096 bytes.",
      "Encode the field as the message says, or use the builders of "
      "`sdxi/desc.h`.")

CHECK(BUFFERS_OVERLAP, "buffers-overlap", ERROR,
      "`addr0`, `addr1`, `ret_data_ptr`, `crc_dst_addr`, `csb_ptr`",
      "A descriptor's source, destination, returned value and completion "
      "block must not overlap.",
      "Move overlapping data through a third buffer.")

CHECK(TYPE_NOT_DISCOVERED, "type-not-discovered", WARNING,
      "`type`",
      "In SDXI 1.1, each function chooses the types of its discovered groups, "
      "so a number that suits one function means something else on another.",
      "Send `DISC` to each function, and use the index of the record that has "
      "the group's GUID.")

CHECK(SOURCE_NOT_ZERO, "source-not-zero", ERROR,
      "`az` of a `REPCOPY`",
      "`az` promises that the source is all zero, so hardware may write "
      "zeroes without reading it.",
      "Set `az` only with a zeroed source.")

CHECK(PASID_NOT_VALID, "pasid-not-valid", WARNING,
      "`pv` of a level-1 entry or an AKey",
      "A PASID counts only if `pv` is set. Without it, an address is one of "
      "the kernel's DMA addresses.",
      "Set `pv` with the PASID, or leave both 0.")

CHECK(EMPTY_RANGE, "empty-range", WARNING,
      "`cxt_start`, `cxt_end`, `key_start`, `key_end`",
      "A range includes both its ends, so one that ends below its start names "
      "nothing.",
      "To name one context or key, give its number as both the start and the "
      "end.")

CHECK(LOG_OVERREAD, "log-overread", ERROR,
      "`ERR_RD`",
      "`ERR_RD` counts the entries that have been consumed, so it never "
      "passes `ERR_WRT`.",
      "Write the value of `ERR_WRT` up to which the handler has read.")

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

CHECK(TABLES_CHANGED, "tables-changed", ERROR,
      "A level-1 entry, `CXT_CTL`",
      "A function may cache a running context's entries until a `CXT_UPD` and "
      "its `SYNC` have completed.",
      "After the change, send `CXT_UPD` and a `SYNC` with the context filter, "
      "and wait for the `SYNC`.")

CHECK(KEY_CHANGED, "key-changed", ERROR,
      "An AKey",
      "A function may cache a valid AKey from its first use until an "
      "`AKEY_UPD` and its `SYNC` have completed.",
      "After the change, send `AKEY_UPD` and a `SYNC` with the AKey filter, "
      "and wait for the `SYNC`.")

CHECK(RKEY_CHANGED, "rkey-changed", WARNING,
      "An RKey",
      "A function may cache a valid RKey until an `RKEY_UPD` and its `SYNC` "
      "have completed. A requester that uses the key just before they do "
      "raises this too.",
      "After the change, send `RKEY_UPD` and a `SYNC` with the RKey filter, "
      "and wait for the `SYNC`.")

CHECK(UPDATE_NOT_SYNCED, "update-not-synced", ERROR,
      "`CXT_UPD`, `AKEY_UPD`",
      "An update has taken effect only when a `SYNC` behind it has completed.",
      "Send a `SYNC` after the update, and wait for it before using what "
      "changed.")

CHECK(SYNC_MISMATCH, "sync-mismatch", ERROR,
      "`flt`, `cxt_start` and `cxt_end` of a `SYNC`",
      "A `SYNC` waits only for the updates or stops that match its filter and "
      "its contexts.",
      "Give the `SYNC` the contexts of the operation before it, and the "
      "filter 0 for `CXT_UPD`, 1 for `CXT_STOP`, 2 for `AKEY_UPD`, 3 for "
      "`RKEY_UPD` or 4 for `FN_UPD`.")

CHECK(UPDATE_LEVEL, "update-level", WARNING,
      "`level` of a `CXT_UPD`",
      "The level names the highest structure that changed: 4 for `CXT_CTL`, 6 "
      "for the level-1 entry and 7 for the level-2 entry.",
      "Use level 6, or 7 if the level-2 entry changed.")

CHECK(CHANGED_WHILE_ACTIVE, "changed-while-active", WARNING,
      "`CTL0.fn_pasid`, `CTL2.opb_000_avl`",
      "Work that is under way depends on these fields, and public drivers "
      "change them only in `GSV_STOP`.",
      "Stop the function first, and keep the other fields of `CTL0` when you "
      "write a request.")

CHECK(MOVED_WHILE_ENABLED, "moved-while-enabled", WARNING,
      "`ERR_CFG`, `RKEY`",
      "A function may be using its error log or its RKey table for as long as "
      "`en` is set.",
      "Clear `en` before changing `ptr` or `sz`.")

#undef KIND
#define KIND "Lifecycle"

CHECK(ACTIVATION_NOT_AWAITED, "activation-not-awaited", ERROR,
      "`STS0.fn_gsv`",
      "After `GSRV_ACTIVE` a function stays in `GSV_INIT` for a time, in "
      "which it hears no doorbell and fails at any other request.",
      "Poll `STS0` until it shows `GSV_ACTIVE` or `GSV_ERROR`.")

CHECK(STOP_NOT_AWAITED, "stop-not-awaited", ERROR,
      "`STS0.fn_gsv`",
      "A function that is stopping still reads and writes memory, and takes "
      "neither new tables nor an activation.",
      "Poll `STS0` until it shows `GSV_STOP` or `GSV_ERROR`, and only then "
      "free memory, turn bus mastering off or start again.")

CHECK(RESET_WHILE_ACTIVE, "reset-while-active", WARNING,
      "`CTL0.fn_gsr`",
      "`GSRV_RESET` is the way out of `GSV_ERROR`. What it does to an active "
      "function is unknown, and this device enters `GSV_ERROR`.",
      "Request `GSRV_STOP_SF` or `GSRV_STOP_HD` to stop, and keep `fn_gsr` "
      "when you write another field of `CTL0`.")

CHECK(REMOVED_WHILE_ACTIVE, "removed-while-active", ERROR,
      "`STS0.fn_gsv`",
      "An active function goes on using its tables and rings after its driver "
      "has gone.",
      "In `remove()` and on the error paths of `probe()`, stop the function "
      "and wait for `GSV_STOP` before freeing its vectors and memory.")

CHECK(CUT_OFF_WHILE_ACTIVE, "cut-off-while-active", WARNING,
      "The PCI command register",
      "Turning bus mastering off fails the work that is under way, and leaves "
      "the function active for its next owner. Linux does so before a reset, "
      "a suspend or a kexec. "
      "A driver that finds the function active may do so on purpose.",
      "Stop the function in the `reset_prepare()`, `suspend()` and "
      "`shutdown()` callbacks, and follow a soft stop that times out with a "
      "hard one.")

CHECK(VFS_STILL_ACTIVE, "vfs-still-active", WARNING,
      "The SR-IOV capability",
      "A reset of a PF, like clearing VF Enable, ends the work of its VFs "
      "without a word to their drivers.",
      "Stop the VFs, or call `pci_disable_sriov()`, before the PF is reset.")

CHECK(CONTEXT_NOT_STOPPED, "context-not-stopped", ERROR,
      "A level-1 entry, `CXT_CTL`",
      "A context uses its memory until its stop has completed, whatever its "
      "entries say.",
      "Send `CXT_STOP` and a `SYNC` with the stop filter, and wait for the "
      "`SYNC`, before clearing or reusing the context's entries.")

CHECK(CONTEXT_NOT_UPDATED, "context-not-updated", WARNING,
      "A level-1 entry, `CXT_CTL`",
      "A function may cache a stopped context's entries, and touch its "
      "memory, until a `CXT_UPD` and its `SYNC` have found it invalid. This "
      "shows when the number is used again, or when the function stops.",
      "Clear the level-1 entry, send `CXT_UPD` and a `SYNC` with the context "
      "filter, and wait for the `SYNC` before freeing the context's memory.")

CHECK(STATE_OVERWRITTEN, "state-overwritten", ERROR,
      "`CXT_STS.state`",
      "Software may write a context's state only while the context is "
      "stopped. A store does not stop it.",
      "Stop the context with `CXT_STOP`, and leave its `CXT_STS` alone until "
      "that has completed.")

CHECK(KEY_WIPED, "key-wiped", ERROR,
      "An AKey",
      "Descriptors that are queued still need their AKeys, and a function "
      "that has cached a key goes on using it. This shows when the context or "
      "the function stops.",
      "Stop the context before clearing its AKeys, or revoke the key with "
      "`AKEY_UPD` and a `SYNC`.")

#undef KIND
