/* A pair of axes that fit their data, and curves on them. */
#ifndef BENCH_CHART_H
#define BENCH_CHART_H

#include "pattern.h"

#include <stdio.h>

enum scale {
	SCALE_FIGURES, /* of the axis's unit: times and rates in decades, others from zero */
	SCALE_SIZES,
	SCALE_RATIOS,
};

struct axis {
	enum scale scale;
	enum unit unit;
	bool used;
	double least, most; /* after scaling */
};

struct chart {
	FILE *file;
	struct axis x, y;
	double left, top, right, bottom;
};

struct curve {
	const struct chart *chart;
	unsigned style;
	bool begun;
	double last_x, last_y;
};

/* Stretches an axis over a value, unless that is NAN. */
void chart_include(struct axis *axis, double value);

/* Rounds the axes outwards and draws them. Without a name, the x axis has no labels either. */
void chart_draw_axes(struct chart *chart, const char *x_name, const char *y_name);
void chart_draw_level(const struct chart *chart, double y, const char *name);
/* Adds a point, unless `y` is NAN, with a bar from `low` to `high`. */
void chart_extend(struct curve *curve, double x, double y, double low, double high);

#endif
