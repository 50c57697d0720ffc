/* assets.h: the files of console/assets/, as cmake/embed_console.cmake builds them in. */
#pragma once
#include "base/slice.h"

typedef struct {
    const char *path; // Within that folder.
    const char *content_type;
    const char *etag; // With its quotes.
    slice content;
} console_asset;

extern const console_asset console_assets[]; // Ends with {0}.
