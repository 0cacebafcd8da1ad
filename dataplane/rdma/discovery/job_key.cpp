#include "dataplane/rdma/discovery/job_key.hpp"

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace sluice::rdma {
namespace {

using Uuid = std::array<unsigned char, 16>;

// What struct cxi_auth_key holds, whose header comes only with the provider.
struct SlingshotKey {
  std::uint32_t service = 0;
  std::uint16_t vni = 0;
  std::uint16_t padding = 0;
};

constexpr std::string_view from_variable = "set:";

base::Strings list_in(const char* variable) {
  return base::split(base::environment(variable), ',');
}

template <class Number>
Number number_in(const char* variable, const std::string& text) {
  Number number{};
  const char* end = text.data() + text.size();
  if (const auto parsed = std::from_chars(text.data(), end, number);
      parsed.ec != std::errc() || parsed.ptr != end)
    throw Failure(SLUICE_FAILED, fmt::format("{} holds '{}', which is no id", variable, text));
  return number;
}

// The first VNI is private to a job step, and the second spans the steps of a job.
std::string widest_vni() {
  const base::Strings vnis = list_in("SLINGSHOT_VNIS");
  return vnis.empty() ? "" : vnis[std::min<std::size_t>(1, vnis.size() - 1)];
}

void require_vni(const std::string& vni) {
  const base::Strings own = list_in("SLINGSHOT_VNIS");
  if (vni.empty() ? own.empty() : base::contains(own, vni)) return;
  throw Failure(SLUICE_FAILED,
                fmt::format("the two jobs share no Slingshot VNI: the writer has {} and this job "
                            "has {}; start both in one allocation with srun --network=job_vni "
                            "(--network=single_node_vni,job_vni for a step on one node)",
                            vni.empty() ? "none" : vni, own.empty() ? "none" : base::join(own)));
}

// The service id is local: each device of each host has its own.
SlingshotKey slingshot_key(const std::string& device, const std::string& vni) {
  const base::Strings devices = list_in("SLINGSHOT_DEVICES");
  const base::Strings services = list_in("SLINGSHOT_SVC_IDS");
  const std::size_t index = std::ranges::find(devices, device) - devices.begin();
  if (index >= std::min(devices.size(), services.size()))
    throw Failure(
        SLUICE_FAILED,
        fmt::format("SLINGSHOT_DEVICES and SLINGSHOT_SVC_IDS give {} no service", device));
  return {number_in<std::uint32_t>("SLINGSHOT_SVC_IDS", services[index]),
          number_in<std::uint16_t>("SLINGSHOT_VNIS", vni)};
}

// Every rank arrives at the same UUID, so a reader needs one endpoint. It does not reveal the
// secret.
std::string uuid_from(const plugin::Secret& secret) {
  constexpr std::array<unsigned char, 16> purpose{"sluice psm uuid"};
  Uuid uuid{};
  if (sodium_init() < 0 ||
      crypto_generichash(uuid.data(), uuid.size(), purpose.data(), purpose.size(),
                         reinterpret_cast<const unsigned char*>(secret.data()), secret.size()) != 0)
    throw Failure(SLUICE_FAILED, "libsodium cannot derive the job's UUID");
  std::array<char, 2 * sizeof uuid + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), uuid.data(), uuid.size());
}

Uuid uuid_in(const std::string& hex) {
  Uuid uuid{};
  if (sodium_hex2bin(uuid.data(), uuid.size(), hex.data(), hex.size(), nullptr, nullptr, nullptr) !=
      0)
    throw Failure(SLUICE_INVALID, "the writer's UUID is malformed");
  return uuid;
}

std::string opx_setting(const Candidate& candidate) {
  if (std::string uuid = base::environment("FI_OPX_UUID"); !uuid.empty()) return uuid;
  if (candidate.has(Quirk::ignores_launcher_uuid)) return "";
  const std::string job = base::environment("SLURM_JOB_ID");
  return job.empty() ? base::environment("I_MPI_HYDRA_UUID") : job;
}

// opx puts one default in the place of all but 32 hex digits at most, as of a UUID with hyphens.
std::string opx_uuid(const Candidate& candidate) {
  const std::string uuid = opx_setting(candidate);
  const bool is_hex = uuid.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
  return is_hex && uuid.size() <= 2 * sizeof(Uuid) ? uuid : "";
}

// fi_freeinfo frees the key, so it comes from malloc.
template <class Attributes, class Key>
void set_auth_key(Attributes& attributes, const Key& key) {
  void* copy = std::realloc(attributes.auth_key, sizeof key);
  if (copy == nullptr) throw std::bad_alloc();
  attributes.auth_key = static_cast<std::uint8_t*>(std::memcpy(copy, &key, sizeof key));
  attributes.auth_key_size = sizeof key;
}

}  // namespace

std::string offer_job_key(const Candidate& candidate, const plugin::Secret& secret) {
  if (candidate.has(Quirk::slingshot_vni)) return widest_vni();
  if (candidate.has(Quirk::opx_uuid_variable)) return opx_uuid(candidate);
  if (const std::string uuid = base::environment("FI_PSM3_UUID");
      candidate.has(Quirk::psm3_uuid_variable) && !uuid.empty())
    return std::string(from_variable) + uuid;
  return candidate.has(Quirk::uuid_as_auth_key) ? uuid_from(secret) : "";
}

void require_job_key(const Candidate& candidate, const std::string& key,
                     const plugin::Secret& secret) {
  if (candidate.has(Quirk::slingshot_vni)) return require_vni(key);
  // Trying anyway is no option: psm2 and psm3 abort the process when a connection fails.
  if (key == offer_job_key(candidate, secret)) return;
  if (!candidate.has(Quirk::opx_uuid_variable) && !candidate.has(Quirk::psm3_uuid_variable))
    throw Failure(SLUICE_DENIED, "the writer's job key is not that of this stream");
  throw Failure(
      SLUICE_FAILED,
      fmt::format("the two jobs have different {} UUIDs; export the same "
                  "{} to both",
                  candidate.provider.name(),
                  candidate.has(Quirk::opx_uuid_variable) ? "FI_OPX_UUID" : "FI_PSM3_UUID"));
}

Owned<fi_info> with_job_key(const Candidate& candidate, const std::string& key) {
  Owned<fi_info> info = duplicate(candidate.info.get());
  if (candidate.has(Quirk::slingshot_vni) && !key.empty()) {
    const SlingshotKey slingshot = slingshot_key(candidate.device, key);
    set_auth_key(*info->domain_attr, slingshot);
    set_auth_key(*info->ep_attr, slingshot);
  } else if (candidate.has(Quirk::uuid_as_auth_key) && !key.starts_with(from_variable)) {
    set_auth_key(*info->ep_attr, uuid_in(key));
  }
  return info;
}

}  // namespace sluice::rdma
