/* The few SVG shapes that the plots are drawn with. */
#ifndef BENCH_SVG_H
#define BENCH_SVG_H

#include <stdio.h>

#define SVG_GRID "#dddddd"
#define SVG_RULE "#888888"
#define SVG_INK "#222222"

void svg_begin(FILE *file, double width, double height);
void svg_end(FILE *file);
/* `anchor` is start, middle or end. */
void svg_text(FILE *file, double x, double y, const char *anchor, const char *text);
void svg_line(FILE *file, double x1, double y1, double x2, double y2, const char *colour,
	      double width);
void svg_marker(FILE *file, double x, double y, unsigned index);
/* Draws a key's entry, and returns where the next one begins. */
double svg_key(FILE *file, double x, double y, const char *colour, double width, const char *name);
const char *svg_colour(unsigned index);

#endif
