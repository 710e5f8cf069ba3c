// The plan checker's look at a region of loops, as the plugin will see it.

#ifndef TENON_MEMORY_CHECK_REGION_H
#define TENON_MEMORY_CHECK_REGION_H

#include "memory/plan.h"

// Which of plugin.h's promises about views and slots the step breaks, or NULL.
const char *region_problem(const Step *step);

#endif
