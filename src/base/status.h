/* status.h: errors as values.
 *
 * A function that can fail returns a `status` and takes the caller's `error` last. On failure the
 * error's text names the cause in words fit to show a user. Reporting a failure never allocates.
 * Running out of heap is not a status: see memory.h.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define SCOPED(release) __attribute__((cleanup(release)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ST_OK,
    ST_INVALID,         // The input is wrong; trying again will not help.
    ST_NOT_FOUND,       // The thing named does not exist.
    ST_EXISTS,          // The name is taken.
    ST_IN_USE,          // Not empty, depended on, or in the wrong state for this.
    ST_CONFLICT,        // A precondition no longer holds; reload and try again.
    ST_LIMIT,           // A size or a count is past its limit.
    ST_THROTTLED,       // Too much at once; try again soon.
    ST_UNAUTHENTICATED, // The caller is not known.
    ST_DENIED,          // The caller is known and may not do this.
    ST_UNSUPPORTED,     // Valid, but Calve does not deliver its effect.
    ST_NO_SPACE,        // The disk is full; try again later.
    ST_UNAVAILABLE,     // A peer is down or stopping, and nothing changed.
    ST_UNKNOWN_OUTCOME, // The change may or may not have happened.
    ST_CANCELLED,       // Stopped on request.
    ST_IO,              // The system refused a call.
    ST_CORRUPT,         // Stored bytes are damaged.
} status_code;

// A struct, so that it cannot pass for a count or a bool.
typedef struct {
    status_code code;
} status;

typedef struct {
    // Null, or a static name for a cause that callers must tell apart from others with the same
    // code, such as "NoSuchBucket". The header of the function that sets it lists it.
    const char *kind;
    char text[1024];
} error;

#define OK ((status){ST_OK})

#define TRY(call)                                                                                  \
    do {                                                                                           \
        status try_ = (call);                                                                      \
        if (UNLIKELY(try_.code != ST_OK))                                                          \
            return try_;                                                                           \
    } while (0)

// As TRY, but puts "<context>: " before the failure's text: TRY_IN(parse(...), err, "%s", path).
#define TRY_IN(call, err, ...)                                                                     \
    do {                                                                                           \
        status try_ = (call);                                                                      \
        if (UNLIKELY(try_.code != ST_OK)) {                                                        \
            error_prefix(err, __VA_ARGS__);                                                        \
            return try_;                                                                           \
        }                                                                                          \
    } while (0)

// Macros, so that the compiler sees which code a failing path returns.
#define fail(err, code, ...) (error_set(err, NULL, __VA_ARGS__), (status){code})
#define fail_as(err, code, kind, ...) (error_set(err, kind, __VA_ARGS__), (status){code})

// For what only a bug in Calve can make false. Checked in every build.
#define INVARIANT(condition)                                                                       \
    (LIKELY(condition) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))

static inline bool succeeded(status result) {
    return result.code == ST_OK;
}

static inline bool failed(status result) {
    return result.code != ST_OK;
}

// The arguments may point into err->text.
void error_set(error *err, const char *kind, const char *format, ...) PRINTF_LIKE(3);
void error_prefix(error *err, const char *format, ...) PRINTF_LIKE(2);
bool error_is(const error *err, const char *kind);

// "<what>: <the system's text>", with the status that suits the errno value.
MUST_USE status fail_errno(error *err, int errno_value, const char *format, ...) PRINTF_LIKE(3);

_Noreturn void invariant_broken(const char *condition, const char *file, int line);
