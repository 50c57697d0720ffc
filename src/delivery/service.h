/* service.h: the state of the delivery service, for its own files alone. */
#pragma once
#include "delivery/scheduler.h"

struct delivery_service {
    delivery_dependencies uses;
    scheduler *scheduler;
    mutex pipelines; // Held while one is made or deleted, and taken before `control`.
    mutex control;   // Channels are made, changed and deleted one at a time.
};
