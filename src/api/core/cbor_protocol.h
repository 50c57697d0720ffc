/* cbor_protocol.h: Smithy's RPC v2 CBOR: POST /service/NAME/operation/NAME, with CBOR both ways. */
#pragma once
#include "api/core/service.h"

extern const api_protocol rpc_cbor_protocol;

MUST_USE status cbor_decode_body(api_call *call, error *err); // For other protocols over CBOR.
