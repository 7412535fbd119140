/* SPDX-License-Identifier: GPL-2.0-only */
/* A dmaengine client that reports to the model. These calls may sleep. */
#ifndef CHECK_CLIENT_H
#define CHECK_CLIENT_H

#include "model.h"

#define CHANNELS 4
/* A client tries a prep call again until nothing has ended for this long. */
#define REFUSAL_JIFFIES (HZ / 10)

/* client.c */
struct client *client_open(struct device *dev);
void client_close(struct client *client, bool terminate);
struct batch *client_submit(struct client *client, const struct request *request);
void client_issue(struct client *client);
void client_poll(struct batch *batch, bool all);
bool client_pause(struct client *client);
void client_resume(struct client *client);
void client_terminate(struct client *client, bool atomic);
void client_synchronize(struct client *client);
void client_race_terminate(struct client *client);
void clients_lose_driver(struct device *dev);
void free_clients(void);

/* waits.c */
#define PATIENCE_S 10

struct patience {
	unsigned long waited;
	unsigned int progress;
};

bool keep_waiting(struct patience *patience, unsigned int progress, unsigned long limit);
bool batch_has_ended(struct batch *batch);
void submit_awaited(struct client *client, const struct request *request);
void await_client(struct client *client);
void poll_without_rest(struct client *client);
void await_first_write(struct client *client);
void pause_and_watch(struct client *client);
bool client_works(struct client *client);
void terminate_during_callback(struct client *client);

/* stress.c */
#define MAX_THREADS 4

void stress_start(struct client *client, const struct request *request, u32 seed);
void stress_advance(struct client *client);
void stress_stop(struct client *client);

#endif
