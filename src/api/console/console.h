/* console.h: the web console's files, and the routes under /_calve that only it needs.
 *
 * The console is a client like any other: it signs its calls, so it can do only what its key may.
 * The server keeps nothing about it and sets no cookie.
 */
#pragma once
#include "api/core/service.h"

extern const api_operation console_asset_operations[];
extern const api_operation console_session_operations[];
extern const api_operation console_sample_operations[];
extern const api_operation console_record_operations[];
extern const api_operation console_row_operations[];
extern const api_operation console_file_operations[];

#define CONSOLE_OPERATIONS                                                                         \
    console_asset_operations, console_session_operations, console_sample_operations,               \
        console_record_operations, console_row_operations, console_file_operations
