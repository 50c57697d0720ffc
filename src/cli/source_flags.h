/* source_flags.h: flags that become the settings of stream/outside/settings.h. */
#pragma once
#include "base/document.h"
#include "cli/command.h"

extern const flag kafka_flags[];

// Adds those that are given. Files are read here, so that the server is never told to read one.
MUST_USE status add_kafka_settings(invocation *in, json_t *settings, error *err);
