/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CHECK_WORDS_H
#define CHECK_WORDS_H

#include "model.h"

/* Reads the words after a step's verb, such as "len=4k fence". @words may be NULL. */
bool parse_words(char *words, struct request *request);

#endif
