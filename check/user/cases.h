/* SPDX-License-Identifier: MIT */
/*
 * The cases of sdxi-check-user. Each returns if the driver has passed. The file
 * of its name in scenarios/user/ says what it tries.
 */
#ifndef SDXI_CHECK_CASES_H
#define SDXI_CHECK_CASES_H

/* copies.c */
void check_copies(void);
void check_eventfd(void);
void check_slow_page(void);

/* faults.c */
void check_bad_address(void);
void check_function_error(void);
void check_reset(void);
void check_suspend(void);
void check_with_little_memory(void);

/* groups.c */
void check_discovery(void);
void check_qos(void);

/* keys.c */
void check_keys(void);
void check_privileges(void);

/* lifetimes.c */
void check_quiesce(void);
void check_kill(void);
void check_exhaustion(void);
void check_unbind(void);

/* requests.c */
void check_requests(void);

/* strangers.c */
void check_strangers(void);

#endif
