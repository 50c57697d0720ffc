/* settings.h: where an outside log is, and how to be let in.
 *
 * Settings are a JSON object of strings, which docs/sources.md lists. The list is closed, and no
 * setting names a file or a program, so they cannot make the server read or run one.
 *
 * Failure   Bad settings are ST_INVALID. The error names the setting and never quotes a secret.
 */
#pragma once
#include "base/document.h"

// Either `topic` or `stream` is set.
typedef struct {
    const char *brokers; // HOST[:PORT], separated by commas.
    const char *topic;
    const char *region;
    const char *stream;
} outside_address;

// Takes kafka://BROKERS/TOPIC, or the ARN of a Kinesis stream.
MUST_USE status outside_address_parse(const char *text, arena *mem, outside_address *out,
                                      error *err);

extern const char *const outside_setting_names[]; // Ends with null.
bool outside_setting_is_secret(const char *name);

MUST_USE status outside_check_settings(const json_t *settings, error *err); // Sends nothing.

// Refuses to name another log, or to expose a stored password without its being among `changes`.
MUST_USE status outside_check_change(const json_t *before, const json_t *after,
                                     const json_t *changes, error *err);
