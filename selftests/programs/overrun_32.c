// SPDX-License-Identifier: GPL-2.0
#include "overrun.c" /* NOLINT(bugprone-suspicious-include) */
