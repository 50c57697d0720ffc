/* help.h: what --help prints. */
#pragma once
#include "cli/command.h"

#include <stdio.h>

void print_overview(FILE *to);
void print_help(const command *c);
