/* Scales, labels and draws a chart. */
#include "chart.h"

#include "sizes.h"
#include "svg.h"

#include <math.h>

#define LABEL_SIZE 32
#define MOST_SIZE_LABELS 7
#define MOST_RATIO_LABELS 4

static bool in_decades(const struct axis *axis)
{
	return axis->scale == SCALE_FIGURES &&
	       (axis->unit == UNIT_NANOSECONDS || axis->unit == UNIT_MILLIONS_A_SECOND);
}

/* Size 0 stands one step to the left of size 1. */
static double scaled(const struct axis *axis, double value)
{
	if (axis->scale != SCALE_FIGURES)
		return value > 0 ? log2(value) : -1;
	return in_decades(axis) ? log10(fmax(value, 1e-6)) : value;
}

void chart_include(struct axis *axis, double value)
{
	if (isnan(value))
		return;
	value = scaled(axis, value);
	axis->least = axis->used ? fmin(axis->least, value) : value;
	axis->most = axis->used ? fmax(axis->most, value) : value;
	axis->used = true;
}

/* Returns the distance between two labels. */
static double round_axis(struct axis *axis)
{
	double step = 1;

	if (axis->scale == SCALE_FIGURES && !in_decades(axis)) {
		axis->least = 0;
		step = axis->most > 0 ? pow(10, floor(log10(axis->most / 3))) : 1;
		step *= axis->most / step > 15 ? 5 : axis->most / step > 7 ? 2 : 1;
	}
	if (axis->scale == SCALE_RATIOS)
		step = ceil(fmax(1, axis->most - axis->least) / MOST_RATIO_LABELS);
	axis->least = floor(axis->least / step) * step;
	axis->most = fmax(ceil(axis->most / step) * step, axis->least + step);
	if (axis->scale == SCALE_SIZES)
		return ceil((axis->most - axis->least) / MOST_SIZE_LABELS);
	return step;
}

static double share(const struct axis *axis, double position)
{
	return fmax(0, fmin(1, (position - axis->least) / (axis->most - axis->least)));
}

static double place_x(const struct chart *chart, double position)
{
	return chart->left + share(&chart->x, position) * (chart->right - chart->left);
}

static double place_y(const struct chart *chart, double position)
{
	return chart->bottom - share(&chart->y, position) * (chart->bottom - chart->top);
}

static const char *label(const struct axis *axis, double position, char text[LABEL_SIZE])
{
	static const char *const times[] = { "ns", "µs", "ms", "s" };
	const char *unit = unit_name(axis->unit);

	if (axis->scale == SCALE_SIZES)
		return sizes_format((size_t)exp2(position), text);
	if (axis->scale == SCALE_RATIOS) {
		snprintf(text, LABEL_SIZE, "%.4gx", exp2(position));
		return text;
	}
	if (axis->unit == UNIT_NANOSECONDS && position >= 0) {
		int thousands = (int)fmin(3, position / 3);

		position -= 3 * thousands;
		unit = times[thousands];
	}
	if (axis->unit == UNIT_MILLIONS_A_SECOND && position < 0) {
		unit = position < -3 ? "/s" : "k/s";
		position += position < -3 ? 6 : 3;
	}
	snprintf(text, LABEL_SIZE, "%g %s", in_decades(axis) ? pow(10, position) : position, unit);
	return text;
}

static int count_steps(const struct axis *axis, double step)
{
	return (int)((axis->most - axis->least) / step + 1e-6);
}

void chart_draw_axes(struct chart *chart, const char *x_name, const char *y_name)
{
	double step_x = round_axis(&chart->x), step_y = round_axis(&chart->y);
	FILE *file = chart->file;
	char text[LABEL_SIZE];

	for (int i = 0; i <= count_steps(&chart->x, step_x); i++) {
		double position = chart->x.most - i * step_x, x = place_x(chart, position);

		svg_line(file, x, chart->top, x, chart->bottom, SVG_GRID, 1);
		if (x_name)
			svg_text(file, x, chart->bottom + 16, "middle",
				 label(&chart->x, position, text));
	}
	for (int i = 0; i <= count_steps(&chart->y, step_y); i++) {
		double position = chart->y.least + i * step_y, y = place_y(chart, position);

		svg_line(file, chart->left, y, chart->right, y, SVG_GRID, 1);
		svg_text(file, chart->left - 6, y + 4, "end", label(&chart->y, position, text));
	}
	if (x_name)
		svg_text(file, (chart->left + chart->right) / 2, chart->bottom + 33, "middle",
			 x_name);
	fprintf(file, "<g transform=\"translate(%.0f %.0f) rotate(-90)\">", chart->left - 70,
		(chart->top + chart->bottom) / 2);
	svg_text(file, 0, 0, "middle", y_name);
	fputs("</g>\n", file);
}

void chart_draw_level(const struct chart *chart, double y, const char *name)
{
	y = place_y(chart, scaled(&chart->y, y));
	svg_line(chart->file, chart->left, y, chart->right, y, SVG_RULE, 1);
	if (name)
		svg_text(chart->file, chart->right - 4, y - 4, "end", name);
}

void chart_extend(struct curve *curve, double x, double y, double low, double high)
{
	const struct chart *chart = curve->chart;
	const char *colour = svg_colour(curve->style);

	if (isnan(y))
		return;
	x = place_x(chart, scaled(&chart->x, x));
	y = place_y(chart, scaled(&chart->y, y));
	low = place_y(chart, scaled(&chart->y, low));
	high = place_y(chart, scaled(&chart->y, high));
	if (curve->begun)
		svg_line(chart->file, curve->last_x, curve->last_y, x, y, colour, 1.5);
	if (low - high > 4)
		svg_line(chart->file, x, low, x, high, colour, 1);
	svg_marker(chart->file, x, y, curve->style);
	*curve = (struct curve){ chart, curve->style, true, x, y };
}
