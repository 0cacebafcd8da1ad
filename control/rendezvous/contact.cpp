#include "control/rendezvous/contact.hpp"

#include <sodium.h>

#include <nlohmann/json.hpp>

#include "base/random.hpp"
#include "control/protocol/wire.hpp"

namespace sluice::control {
namespace {

using Json = nlohmann::json;

constexpr int base64_variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
constexpr std::size_t most_endpoints = 256;

std::string to_base64(ByteView bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), base64_variant), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), base64_variant);
  text.pop_back();
  return text;
}

std::string from_base64(std::string_view text, std::string_view what) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (text.empty() ||
      sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), " \t\r\n", &size, nullptr, base64_variant) != 0)
    fail(ErrorCode::contact_file, "{} is cut short or garbled", what);
  bytes.resize(size);
  return bytes;
}

const Json& field(const Json& json, const char* name, bool (Json::*has_type)() const noexcept) {
  const auto found = json.find(name);
  if (found == json.end() || !((*found).*has_type)())
    fail(ErrorCode::contact_file, "it has no valid '{}' field", name);
  return *found;
}

Key key_field(const Json& json, const char* name) {
  const std::string what = fmt::format("its '{}' field", name);
  const std::string bytes =
      from_base64(field(json, name, &Json::is_string).get<std::string>(), what);
  if (bytes.size() != sizeof(Key)) fail(ErrorCode::contact_file, "{} has the wrong length", what);
  return load<Key>(std::as_bytes(std::span(bytes)));
}

void require_version(const Json& json, const char* name, std::uint64_t ours) {
  const auto theirs = field(json, name, &Json::is_number_unsigned).get<std::uint64_t>();
  if (theirs != ours)
    fail(ErrorCode::incompatible,
         "it is of {} {} version, {}, and this Sluice knows version {}; use the same release of "
         "Sluice on both sides",
         theirs > ours ? "a newer" : "an older", name, theirs, ours);
}

std::vector<TcpEndpoint> endpoints_field(const Json& json) {
  const Json& urls = field(json, "endpoints", &Json::is_array);
  if (urls.empty() || urls.size() > most_endpoints)
    fail(ErrorCode::contact_file, "it has {} endpoints, not 1 to {}", urls.size(), most_endpoints);
  std::vector<TcpEndpoint> endpoints;
  for (const Json& url : urls) try {
      endpoints.push_back(TcpEndpoint::from_url(url.is_string() ? url.get<std::string>() : ""));
    } catch (const Error& error) {
      fail(ErrorCode::contact_file, "it has a bad endpoint: {}", error.what());
    }
  return endpoints;
}

Json parse_contact(std::string_view text) {
  if (text.empty()) fail(ErrorCode::contact_file, "it is empty");
  if (text.size() > largest_contact)
    fail(ErrorCode::contact_file, "it is larger than the limit of {} bytes", largest_contact);
  // The parser's own message would quote the text.
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) fail(ErrorCode::contact_file, "it is cut short, or is not a JSON object");
  require_version(json, "format", contact_format);
  return json;
}

Contact contact_in(const Json& json) {
  return {.run = field(json, "run", &Json::is_string).get<std::string>(),
          .host = field(json, "host", &Json::is_string).get<std::string>(),
          .pid = field(json, "pid", &Json::is_number_integer).get<std::int64_t>(),
          .endpoints = endpoints_field(json),
          .server_key = key_field(json, "server_key"),
          .secret = key_field(json, "secret")};
}

}  // namespace

std::string to_json(const Contact& contact) {
  Json json{{"format", contact_format},
            {"protocol", wire::protocol_version},
            {"run", contact.run},
            {"host", contact.host},
            {"pid", contact.pid},
            {"server_key", to_base64(contact.server_key)},
            {"secret", to_base64(contact.secret)}};
  for (const TcpEndpoint& endpoint : contact.endpoints) json["endpoints"].push_back(endpoint.url());
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Contact contact_from_json(std::string_view text) {
  const Json json = parse_contact(text);
  require_version(json, "protocol", wire::protocol_version);
  return contact_in(json);
}

std::optional<Contact> owner_from_json(std::string_view json) try {
  return contact_in(parse_contact(json));
} catch (const Error&) {
  return std::nullopt;
}

bool is_remnant_of_contact(std::string_view text) {
  if (text.size() > largest_contact) return false;
  try {
    const Json json = Json::parse(text);
    return json.contains("format") && json.contains("protocol") && json.contains("server_key");
  } catch (const Json::parse_error& error) {
    if (error.byte <= text.size()) return false;  // It is wrong, and not just cut short.
  } catch (const Json::exception&) {
    return false;
  }
  constexpr std::string_view opening = R"({"endpoints":["tcp://)";
  std::string start(text.substr(0, 2 * opening.size()));
  std::erase(start, ' ');
  return start.starts_with(opening) ||
         (opening.starts_with(start) && text.size() < 2 * opening.size());
}

std::string to_word(const Contact& contact) {
  const std::string json = to_json(contact);
  return to_base64(std::as_bytes(std::span(json)));
}

Contact contact_from_word(std::string_view word) {
  return contact_from_json(from_base64(word, "it"));
}

std::string random_name() {
  std::array<std::byte, 12> bytes{};
  fill_random(bytes);
  return to_base64(bytes);
}

}  // namespace sluice::control
