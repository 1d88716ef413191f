/* The plain table, exactly as `sealegs convert` writes it. An empty cell is NaN. */
#ifndef TABLE_H
#define TABLE_H

#include <stdbool.h>

#include "sealegs.h"

enum { ROLE_COUNT = SEALEGS_RIG + 1 };

struct row {
    double t, speed, accel, turn_rate, report, mssq;
    double recentre, teleport, pause, new_wearer;
    double corrupt, dropped; /* a tracker's own faults, which an app has no way to push */
    sealegs_pose poses[ROLE_COUNT];
};

struct table {
    struct row *rows;
    size_t count; /* at least one */
};

/* Exits with a message if the file is anything else. */
struct table read_table(const char *path);

_Noreturn void fail(const char *format, ...);

#endif
