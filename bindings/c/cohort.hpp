#pragma once

#include <sluice/sluice.h>

#include <sluice/cohort.hpp>

namespace sluice::c {

// Collective. Null for a null table.
std::shared_ptr<Cohort> cohort_from(const sluice_cohort* table);

}  // namespace sluice::c
