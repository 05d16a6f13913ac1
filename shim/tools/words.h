/* Reads words as people type them. */
#ifndef SHIM_WORDS_H
#define SHIM_WORDS_H

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

static inline const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Steps over `word`, in either case, and the spaces after it. */
static inline bool skip_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text = skip_spaces(*text + strlen(word));
	return true;
}

/* Returns 1 for yes, 0 for no and -1 for anything else. */
static inline int parse_answer(const char *text)
{
	static const char *const answers[] = { "0",   "1",   "n",  "y",     "no",
					       "yes", "off", "on", "false", "true" };

	for (size_t i = 0; i < sizeof(answers) / sizeof(*answers); i++) {
		const char *rest = text;

		if (skip_word(&rest, answers[i]) && !*rest)
			return i % 2;
	}
	return -1;
}

#endif
