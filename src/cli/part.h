/* part.h: one piece of the server, and how `calve serve` starts and stops it.
 *
 * The file cli/parts/NAME.c defines `const server_part NAME_part`; the build lists them. This is
 * the only place that knows which backend stands behind an interface.
 */
#pragma once
#include "api/core/service.h"
#include "cli/command.h"

// Parts open in this order and close in reverse, so each may use those of earlier stages.
typedef enum {
    STAGE_METADATA,
    STAGE_PEERS,
    STAGE_FOUNDATION, // Objects, access, telemetry.
    STAGE_METERING,
    STAGE_RESOURCES, // Streams, buckets, the registry.
    STAGE_CATALOG,
    STAGE_DELIVERY,
    STAGE_UPKEEP,
    STAGE_COUNT,
} server_stage;

typedef struct {
    services services;
    const char *data_directory; // Locked, and of this version.
    invocation *invocation;     // For flags, and an arena that outlasts the server.
} server;

typedef struct {
    server_stage stage;
    status (*open)(server *s, error *err); // May be null.
    // Called when the server starts to stop, before the listener closes: answer or fail parked
    // requests that could wait for long. May be null.
    void (*drain)(server *s);
    void (*close)(server *s);       // May be null. Also called if `open` failed.
    const api_service *const *apis; // Ends with null; may be null.
} server_part;

#define APIS(...) ((const api_service *const[]){__VA_ARGS__, NULL})
