#include "table.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADVICE "Make the table with `sealegs convert FILE -o TABLE.csv`."

enum { CELLS = sizeof(struct row) / sizeof(double), MAX_LINE = 4096 };

/* A row, and the same memory by the index of each cell. */
union cells {
    struct row row;
    double at[CELLS];
};

void fail(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit(1);
}

/* The cell that a column of this name fills, or -1. The names follow `struct row`. */
static int cell_of(const char *column) {
    static const char *const numbers[] = {
        "t", "speed", "accel", "turn_rate", "report", "mssq",
        "event_recentre", "event_teleport", "event_pause", "event_new_wearer",
        "event_corrupt", "event_dropped"};
    static const char *const roles[] = {"head", "torso", "pelvis", "left_hand", "right_hand", "rig"};
    static const char *const parts[] = {"x", "y", "z", "qx", "qy", "qz", "qw"};
    int cell = 0;
    for (; cell < (int)(sizeof numbers / sizeof *numbers); cell++)
        if (!strcmp(column, numbers[cell])) return cell;
    for (int i = 0; cell < CELLS; i++, cell++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%s", roles[i / 7], parts[i % 7]);
        if (!strcmp(column, name)) return cell;
    }
    return -1;
}

/* Fills in each column's cell, and returns how many columns there are. */
static int read_header(char *line, int *cells, const char *path) {
    int count = 0;
    for (char *name = strtok(line, ",\r\n"); name; name = strtok(NULL, ",\r\n")) {
        if (count == CELLS || (cells[count++] = cell_of(name)) < 0)
            fail("%s: column %d of the first line is not one of the plain table's. " ADVICE, path,
                 count);
    }
    return count;
}

/* A malformed line gives a row without a time. */
static struct row read_row(char *line, const int *cells, int count) {
    union cells result;
    for (int i = 0; i < CELLS; i++) result.at[i] = NAN;
    line[strcspn(line, "\r\n")] = '\0';
    for (int i = 0; i < count; i++) {
        char *end;
        double value = strtod(line, &end);
        if (*end != (i + 1 < count ? ',' : '\0')) return (struct row){.t = NAN};
        if (end != line) result.at[cells[i]] = value;
        line = end + 1;
    }
    /* A source with orientation alone has no position columns. */
    for (sealegs_pose *pose = result.row.poses; pose < result.row.poses + ROLE_COUNT; pose++)
        if (isnan(pose->x) && isnan(pose->y) && isnan(pose->z)) pose->x = pose->y = pose->z = 0;
    return result.row;
}

struct table read_table(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) fail("%s: %s. Check the path.", path, strerror(errno));
    char line[MAX_LINE];
    int cells[CELLS];
    int count = fgets(line, sizeof line, file) ? read_header(line, cells, path) : 0;
    struct table table = {NULL, 0};
    for (size_t capacity = 0; count && fgets(line, sizeof line, file); table.count++) {
        if (table.count == capacity) {
            capacity = 2 * capacity + 1024;
            table.rows = realloc(table.rows, capacity * sizeof *table.rows);
            if (!table.rows) fail("Out of memory. Use a shorter table.");
        }
        table.rows[table.count] = read_row(line, cells, count);
        if (!isfinite(table.rows[table.count].t))
            fail("%s: line %zu is not a time and %d numbers. " ADVICE, path, table.count + 2,
                 count - 1);
    }
    fclose(file);
    if (!table.count) fail("%s has no rows. " ADVICE, path);
    return table;
}
