#include "dataplane/shm/mapping.hpp"

#include "dataplane/common/failure.hpp"

namespace sluice::dataplane::shm {

void require_sealed(int memfd, std::uint64_t length) {
  const std::optional<std::uint64_t> size = base::sealed_size(memfd);
  if (!size)
    throw Failure(SLUICE_INVALID, "the region's file is not a memfd sealed against shrinking");
  if (*size < length)
    throw Failure(SLUICE_INVALID, "the region's memfd is shorter than the region");
}

base::Mapping map_region(int memfd, std::uint64_t length) try {
  // Beyond this, filling the page tables would hold up one poll for too long, perhaps for the sake
  // of a thin slice. Such a region's pages fault in when first used, and that too happens only
  // once.
  constexpr std::uint64_t populate_up_to = 256 * base::MiB;
  require_sealed(memfd, length);
  return base::Mapping::of_file(memfd, length, PROT_READ,
                                length <= populate_up_to ? MAP_POPULATE : 0);
} catch (const base::SystemError& error) {
  throw to_failure(error);
}

}  // namespace sluice::dataplane::shm
