// The shm plane: readers on the writer's host map its regions.
#include "dataplane/shm/reader.hpp"
#include "dataplane/shm/writer.hpp"

namespace sluice::dataplane::shm {

struct ShmPlane {
  static constexpr std::uint64_t merge_below = 0;
  static constexpr std::uint64_t traits = SLUICE_TRAIT_NO_FABRIC | SLUICE_TRAIT_CONFIDENTIAL;
  static constexpr bool maps = true;

  static std::unique_ptr<plugin::Context> open(const plugin::Config& config) {
    if (!config.options.empty())
      throw plugin::Failure(SLUICE_INVALID, "there is no option shm." + config.options[0].first +
                                                "; this plane has no options");
    return config.role == SLUICE_ROLE_WRITER ? open_writer(config) : open_reader(config);
  }
};

}  // namespace sluice::dataplane::shm

const sluice_plugin* sluice_plugin_v1() {
  return sluice::plugin::table<sluice::dataplane::shm::ShmPlane>();
}
