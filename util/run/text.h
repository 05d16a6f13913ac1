/* Strings, and what other programs print. They last until weft-run exits. */
#ifndef UTIL_RUN_TEXT_H
#define UTIL_RUN_TEXT_H

#include <stdbool.h>

/* As env(1) has it: weft-run itself has failed, not the job. */
#define EXIT_OWN_FAILURE 125

char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* The folder of a path. */
char *text_folder(const char *path);
/* What follows `start` in `text`, up to one of the characters of `ends`; or NULL. */
char *text_after(const char *text, const char *start, const char *ends);

/* Where the shell would find a program, or NULL. */
char *text_find_program(const char *name);
/* The first 64 KiB that a program prints, or an empty string. */
char *text_output_of(char *const *arguments);

#endif
