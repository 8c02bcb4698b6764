/* SPDX-License-Identifier: GPL-2.0 */
/* TEST_F(each, ...) runs once for each owner of pins, which is variant->owner. */
#ifndef SELFTESTS_EACH_OWNER_H
#define SELFTESTS_EACH_OWNER_H

#include "lib/owner.h"
#include "lib/test.h"

FIXTURE(each) {};
FIXTURE_SETUP(each) {}
FIXTURE_TEARDOWN(each) {}

FIXTURE_VARIANT(each) { const struct owner *owner; };
FIXTURE_VARIANT_ADD(each, rdma) { &rdma_owner };
FIXTURE_VARIANT_ADD(each, io_uring) { &io_uring_owner };
FIXTURE_VARIANT_ADD(each, vfio) { &vfio_owner };
FIXTURE_VARIANT_ADD(each, iommufd) { &iommufd_owner };
FIXTURE_VARIANT_ADD(each, xdp) { &xdp_owner };

#endif
