/* Scripts for gnuplot, and the running of them. */
#ifndef BENCH_GNUPLOT_H
#define BENCH_GNUPLOT_H

#include <stdio.h>

/* Fails the job unless gnuplot can be run. */
void gnuplot_require(void);

/* Returns an empty script, in which line type N + 1 is the style of back end N. */
FILE *gnuplot_begin(void);

/* Writes `before`, then `text` as a string in which gnuplot interprets nothing, then `after`. */
void gnuplot_quote(FILE *script, const char *before, const char *text, const char *after);

/* Draws and closes the script, which may use the page's size in pixels as `width` and `height`. */
void gnuplot_draw(FILE *script, unsigned width, unsigned height, FILE *svg);

#endif
