// SPDX-License-Identifier: GPL-2.0-only
/*
 * This file wakes the machine soon after each suspend. An alarm set by a script
 * can pass before a slow guest is asleep, and in QEMU does not end s2idle at all.
 * For S3 one must be set all the same, far ahead: this brings it forward.
 */
#include <linux/bcd.h>
#include <linux/suspend.h>
#include <linux/timer.h>
#include <trace/events/power.h>
#ifdef CONFIG_X86
#include <linux/mc146818rtc.h>
#endif

#include "function.h"

/* With no cpuidle driver, timers keep running in s2idle. */
static void end_s2idle(struct timer_list *unused)
{
	pm_system_wakeup();
}

static DEFINE_TIMER(timer, end_s2idle);

/* Of our machines, only the PC has S3. */
static void advance_alarm(unsigned int seconds)
{
#ifdef CONFIG_X86
	guard(spinlock_irqsave)(&rtc_lock);
	CMOS_WRITE(bin2bcd((bcd2bin(CMOS_READ(RTC_SECONDS)) + seconds) % 60), RTC_SECONDS_ALARM);
	CMOS_WRITE(RTC_ALARM_DONT_CARE, RTC_MINUTES_ALARM);
	CMOS_WRITE(RTC_ALARM_DONT_CARE, RTC_HOURS_ALARM);
	CMOS_READ(RTC_INTR_FLAGS);
	CMOS_WRITE(CMOS_READ(RTC_CONTROL) | RTC_AIE, RTC_CONTROL);
#endif
}

static void on_step(void *unused, const char *step, int state, bool start)
{
	if (!start || strcmp(step, "machine_suspend"))
		return;
	if ((__force suspend_state_t)state == PM_SUSPEND_TO_IDLE)
		mod_timer(&timer, jiffies + HZ / 5);
	else
		advance_alarm(2);
}

int wake_init(void)
{
	return register_trace_suspend_resume(on_step, NULL);
}

void wake_exit(void)
{
	unregister_trace_suspend_resume(on_step, NULL);
	tracepoint_synchronize_unregister();
	timer_shutdown_sync(&timer);
}
