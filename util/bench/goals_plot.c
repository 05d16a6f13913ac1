/* Plots the goals: for each row, a bar from level with the peer to the ratio that was measured. */
#include "goals.h"
#include "svg.h"

#include <math.h>

#define WIDTH 800
#define LEFT 200
#define RIGHT 50
#define TOP 62
#define ROW_HEIGHT 26
#define LEAST_RATIO 0.5
#define MOST_RATIO 100

static double place(double ratio)
{
	double share = log(ratio / LEAST_RATIO) / log(MOST_RATIO / LEAST_RATIO);

	return LEFT + fmin(1, fmax(0, share)) * (WIDTH - LEFT - RIGHT);
}

static void draw_frame(FILE *file, const struct sampling *sampling, double bottom)
{
	static const double ticks[] = { 0.5, 1, 2, 5, 10, 20, 50, 100 };
	char text[2 * RESULTS_TEXT_SIZE], origin[RESULTS_TEXT_SIZE];
	double x = LEFT;

	snprintf(text, sizeof(text), "Times better: %s against %s; %s", sampling->backends[0],
		 sampling->backend_count > 1 ? sampling->backends[1] : "no peer",
		 results_origin(origin));
	svg_text(file, LEFT, 18, "start", text);
	x = svg_key(file, x, 38, svg_colour(0), 9, job.fixed_ranks ? "measured" : "cores near");
	if (!job.fixed_ranks)
		x = svg_key(file, x, 38, svg_colour(1), 9, "cores far");
	svg_key(file, x, 38, SVG_INK, 2, "goal");
	for (size_t i = 0; i < sizeof(ticks) / sizeof(*ticks); i++) {
		x = place(ticks[i]);
		svg_line(file, x, TOP - 8, x, bottom, ticks[i] == 1 ? SVG_RULE : SVG_GRID, 1);
		snprintf(text, sizeof(text), "%gx", ticks[i]);
		svg_text(file, x, bottom + 16, "middle", text);
	}
}

static void draw_goal(FILE *file, const struct measurement *measurement, double y)
{
	const enum placement shown[] = { job.fixed_ranks ? PLACEMENT_ANY : PLACEMENT_NEAR,
					 PLACEMENT_FAR };
	const struct goal *goal = measurement->workload.goal;
	char text[RESULTS_TEXT_SIZE];
	struct comparison comparison;

	snprintf(text, sizeof(text), "%s%s", goal->name,
		 goal->kind == GOAL_OVERHEAD ? " (overhead)" : "");
	svg_text(file, LEFT - 8, y + 12, "end", text);
	for (unsigned i = 0; i < sizeof(shown) / sizeof(*shown); i++) {
		double ratio, middle = y + 3 + 10 * i;

		results_compare(measurement, goal->metric, shown[i], &comparison);
		ratio = goal_figure(goal, &comparison, 1);
		if (isnan(ratio))
			continue;
		svg_line(file, place(1), middle, place(ratio), middle, svg_colour(i), 9);
		snprintf(text, sizeof(text), "%.3g%s", ratio,
			 ratio < goal->target ? " missed" : "");
		fputs("<g font-size=\"10\">", file);
		svg_text(file, place(fmax(ratio, goal->target)) + 5, middle + 4, "start", text);
		fputs("</g>\n", file);
	}
	svg_line(file, place(goal->target), y - 3, place(goal->target), y + 19, SVG_INK, 2);
}

void goals_plot(FILE *file, const struct results *results)
{
	double y = TOP;

	for (size_t i = 0; i < results->count; i++)
		if (results->measurements[i].workload.goal->kind != GOAL_CEILING)
			y += ROW_HEIGHT;
	svg_begin(file, WIDTH, y + 26);
	draw_frame(file, results->sampling, y);
	y = TOP;
	for (size_t i = 0; i < results->count; i++) {
		if (results->measurements[i].workload.goal->kind == GOAL_CEILING)
			continue;
		draw_goal(file, &results->measurements[i], y);
		y += ROW_HEIGHT;
	}
	svg_end(file);
}
