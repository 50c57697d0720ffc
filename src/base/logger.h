/* logger.h: one line of text per event, on standard error. Never pass it a secret.
 *
 * Control characters are escaped, so users' text cannot forge a line.
 *
 * Threads   Any.
 */
#pragma once
#include "base/status.h"

typedef enum { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR, LEVEL_SILENT } log_level;

typedef struct {
    log_level threshold;
} logger;

#define LOG_DEBUG(log, ...) logger_write(log, LEVEL_DEBUG, __VA_ARGS__)
#define LOG_INFO(log, ...) logger_write(log, LEVEL_INFO, __VA_ARGS__)
#define LOG_WARNING(log, ...) logger_write(log, LEVEL_WARNING, __VA_ARGS__)
#define LOG_ERROR(log, ...) logger_write(log, LEVEL_ERROR, __VA_ARGS__)

void logger_write(const logger *log, log_level level, const char *format, ...) PRINTF_LIKE(3);
MUST_USE bool log_level_from_name(const char *name, log_level *out);
