/* assembly.h: opens and closes all the parts of a server, in the order of their stages. */
#pragma once
#include "cli/part.h"

typedef VEC(const api_service *) api_vec;

typedef struct {
    server server;
    VEC(const server_part *) opened;
} assembly;

// After a failure, close it all the same.
MUST_USE status assembly_open(assembly *a, error *err);
void assembly_drain(assembly *a);
void assembly_close(assembly *a);

api_vec assembly_apis(arena *mem); // Every API that the parts serve.
