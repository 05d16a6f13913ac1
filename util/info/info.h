/* The sections of weft-info's report, and the way they speak. */
#ifndef INFO_INFO_H
#define INFO_INFO_H

#include <stdbool.h>

#define INFO_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

void info_section(const char *title);
void info_fact(const char *name, const char *format, ...) INFO_PRINTF(2);
/* weft will work, but more slowly or on a smaller scale. Says what to change. */
void info_advice(const char *format, ...) INFO_PRINTF(1);
/* weft will not work. Says what to change. */
void info_problem(const char *format, ...) INFO_PRINTF(1);
/* Prints the verdict, and returns whether there was no problem. */
bool info_conclude(void);

/* The first line of a file, without its newline; "" if it cannot be read. Good until next time. */
const char *info_read_line(const char *path);

void report_topology(void);
void report_kernel(void);
void report_limits(bool has_device);
/* By FI_WEFT_TRANSPORTS. */
bool allows_transport(const char *name);
/* Returns whether an endpoint opens. */
bool report_provider(void);
void report_settings(void);

unsigned count_active_ports(void);
void report_devices(void);
/* Names the device behind an endpoint's address, as fi_av_straddr prints it. */
void report_chosen_device(const char *address);

/* Forks, so it must run before this process has used libfabric. */
void run_self_test(bool has_device);
void report_self_test(void);

#endif
