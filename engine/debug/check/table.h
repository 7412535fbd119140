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
