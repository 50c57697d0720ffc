/* tiers.h: which of a partition's files are worth rewriting now.
 *
 * Small files are merged only when each of their rows ends up in a file of at least GROWTH times as
 * many, so a row is rewritten a few times in all, however often files arrive. A time partition that
 * has gone quiet is merged one last time, into as few files as the target allows.
 *
 * Threads   Any.
 */
#pragma once
#include "maintenance/rewrite.h"

// Whether tiers_choose needs to see this file.
bool tiers_consider(const rewriter *r, const scan_task *task);

// Narrows one partition's files down to those to rewrite together, oldest first.
MUST_USE status tiers_choose(const rewriter *r, const partition_spec *spec, scan_task_vec *files,
                             error *err);

// How long a partition of this field lasts, about. 0 if the transform is not one of time.
int64_t transform_period_ms(transform t);
