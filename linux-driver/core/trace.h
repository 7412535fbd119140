/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM sdxi

#if !defined(SDXI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SDXI_TRACE_H

#include <linux/tracepoint.h>

#include "sdxi.h"

TRACE_EVENT(sdxi_function,
	TP_PROTO(const struct sdxi_dev *sdxi, const char *state),
	TP_ARGS(sdxi, state),
	TP_STRUCT__entry(
		__string(fn, dev_name(&sdxi->node))
		__string(state, state)
	),
	TP_fast_assign(
		__assign_str(fn);
		__assign_str(state);
	),
	TP_printk("%s %s", __get_str(fn), __get_str(state))
);

TRACE_EVENT(sdxi_context,
	TP_PROTO(const struct sdxi_cxt *cxt, const char *event),
	TP_ARGS(cxt, event),
	TP_STRUCT__entry(
		__string(fn, dev_name(&cxt->sdxi->node))
		__field(u32, cxt)
		__string(event, event)
	),
	TP_fast_assign(
		__assign_str(fn);
		__entry->cxt = cxt->id;
		__assign_str(event);
	),
	TP_printk("%s cxt=%u %s", __get_str(fn), __entry->cxt, __get_str(event))
);

TRACE_EVENT(sdxi_descriptor,
	TP_PROTO(const struct sdxi_cxt *cxt, u64 index, const struct sdxi_desc *desc),
	TP_ARGS(cxt, index, desc),
	TP_STRUCT__entry(
		__string(fn, dev_name(&cxt->sdxi->node))
		__field(u32, cxt)
		__field(u64, index)
		__field(u32, op)
		__field(u32, param)
		__field(u64, addr0)
		__field(u64, addr1)
	),
	TP_fast_assign(
		__assign_str(fn);
		__entry->cxt = cxt->id;
		__entry->index = index;
		__entry->op = sdxi_desc_op(desc);
		__entry->param = le32_to_cpu(desc->param);
		__entry->addr0 = le64_to_cpu(desc->addr0);
		__entry->addr1 = le64_to_cpu(desc->addr1);
	),
	TP_printk("%s cxt=%u index=%llu op=%#x param=%#x addr0=%#llx addr1=%#llx",
		  __get_str(fn), __entry->cxt, __entry->index, __entry->op,
		  __entry->param, __entry->addr0, __entry->addr1)
);

TRACE_EVENT(sdxi_job_end,
	TP_PROTO(const struct sdxi_cxt *cxt, u64 size, u64 done, int status),
	TP_ARGS(cxt, size, done, status),
	TP_STRUCT__entry(
		__string(fn, dev_name(&cxt->sdxi->node))
		__field(u32, cxt)
		__field(u64, size)
		__field(u64, done)
		__field(int, status)
	),
	TP_fast_assign(
		__assign_str(fn);
		__entry->cxt = cxt->id;
		__entry->size = size;
		__entry->done = done;
		__entry->status = status;
	),
	TP_printk("%s cxt=%u done=%llu/%llu status=%d", __get_str(fn),
		  __entry->cxt, __entry->done, __entry->size, __entry->status)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
