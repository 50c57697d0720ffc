/* libpq.h: PostgreSQL's client library, loaded when it is first needed. */
#pragma once
#include "base/shared_library.h"

#if __has_include(<postgresql/libpq-fe.h>)
#include <postgresql/libpq-fe.h>
#else
#include <libpq-fe.h>
#endif

#define LIBPQ_FUNCTIONS(X)                                                                         \
    X(PQ, conninfoParse)                                                                           \
    X(PQ, conninfoFree)                                                                            \
    X(PQ, connectdbParams)                                                                         \
    X(PQ, finish)                                                                                  \
    X(PQ, status)                                                                                  \
    X(PQ, transactionStatus)                                                                       \
    X(PQ, parameterStatus)                                                                         \
    X(PQ, errorMessage)                                                                            \
    X(PQ, socket)                                                                                  \
    X(PQ, setNoticeProcessor)                                                                      \
    X(PQ, setnonblocking)                                                                          \
    X(PQ, enterPipelineMode)                                                                       \
    X(PQ, pipelineSync)                                                                            \
    X(PQ, sendPrepare)                                                                             \
    X(PQ, sendQueryPrepared)                                                                       \
    X(PQ, sendQueryParams)                                                                         \
    X(PQ, flush)                                                                                   \
    X(PQ, consumeInput)                                                                            \
    X(PQ, isBusy)                                                                                  \
    X(PQ, getResult)                                                                               \
    X(PQ, resultStatus)                                                                            \
    X(PQ, resultErrorField)                                                                        \
    X(PQ, cmdTuples)                                                                               \
    X(PQ, ntuples)                                                                                 \
    X(PQ, nfields)                                                                                 \
    X(PQ, ftype)                                                                                   \
    X(PQ, getisnull)                                                                               \
    X(PQ, getvalue)                                                                                \
    X(PQ, getlength)                                                                               \
    X(PQ, clear)                                                                                   \
    X(PQ, notifies)                                                                                \
    X(PQ, freemem)

typedef struct {
    LIBPQ_FUNCTIONS(LIBRARY_MEMBER)
} libpq;

MUST_USE status libpq_load(libpq *out, error *err);
