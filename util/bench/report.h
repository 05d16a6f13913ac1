/* The forms in which results leave the program. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "results.h"

#include <stdio.h>

typedef void report_writer(FILE *file, const struct results *results);

report_writer report_table, report_csv, report_json, report_plot;

/* Why back ends are missing, and how many samples were dropped. */
report_writer report_notes;

/* Columns of the table that the goals share. */
void report_column_heads(FILE *file, const struct sampling *sampling);
void report_columns(FILE *file, const struct sampling *sampling, enum placement placement,
		    const struct comparison *comparison);
void report_ratio(FILE *file, double ratio);

#endif
