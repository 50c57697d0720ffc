/* service.h: the state of the delivery service, for its own files alone. */
#pragma once
#include "delivery/steward.h"

struct delivery_service {
    delivery_dependencies uses;
    board *board;
    steward *steward;
    mutex pipelines; // Held while one is made or deleted, and taken before `control`.
    mutex control;   // A node makes and deletes channels one at a time.
};
