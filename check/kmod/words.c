// SPDX-License-Identifier: GPL-2.0-only
/* See words.h. */
#include <linux/string.h>

#include "client.h"
#include "words.h"

#define MAX_VFS 64

#define FLAG(name)		{ #name, offsetof(struct request, name) }
#define NUMBER(name, min, max)	{ #name, offsetof(struct request, name), min, max }

static const struct word {
	const char *name;
	size_t offset;
	/* A word with no range is a flag. */
	unsigned int min, max;
} known_words[] = {
	NUMBER(chan, 0, CHANNELS - 1),
	NUMBER(vf, 0, MAX_VFS),
	NUMBER(len, 0, MAX_LEN),
	NUMBER(count, 1, MAX_COUNT),
	NUMBER(src, 0, MAX_OFFSET),
	NUMBER(dst, 0, MAX_OFFSET),
	NUMBER(then, 0, MAX_COUNT),
	NUMBER(threads, 1, MAX_THREADS),
	FLAG(fence), FLAG(chain), FLAG(grow), FLAG(shift), FLAG(unsubmitted), FLAG(atomic),
	FLAG(abort), FLAG(async), FLAG(busy), FLAG(terminate),
};

static const char * const notify_names[] = {
	[NOTIFY_EACH] = "each", [NOTIFY_LAST] = "last", [NOTIFY_POLL] = "poll",
	[NOTIFY_PLAIN] = "plain",
};

static bool parse_number(const char *text, const struct word *word, unsigned int *field)
{
	char *end;
	u64 value = memparse(text, &end);

	*field = value;
	return end != text && (!*end || !strcasecmp(end, "b") || !strcasecmp(end, "ib")) &&
	       value >= word->min && value <= word->max;
}

static bool parse_word(char *value, struct request *request)
{
	const char *name = strsep(&value, "=");

	if (!strcmp(name, "notify") && value) {
		int notify = match_string(notify_names, ARRAY_SIZE(notify_names), value);

		request->notify = notify;
		return notify >= 0;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(known_words); i++) {
		const struct word *word = &known_words[i];
		void *field = (void *)request + word->offset;

		if (strcmp(name, word->name))
			continue;
		if (word->max)
			return value && parse_number(value, word, field);
		*(bool *)field = true;
		return !value;
	}
	return false;
}

bool parse_words(char *words, struct request *request)
{
	char *word;

	*request = (struct request){ .len = SZ_4K, .count = 1, .threads = 2 };
	while ((word = strsep(&words, " ")))
		if (*word && !parse_word(word, request))
			return false;
	return true;
}
