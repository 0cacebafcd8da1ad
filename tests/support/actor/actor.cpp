#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <iostream>
#include <optional>

#include "tests/support/actor/calls.hpp"
#include "tests/support/descriptor.hpp"

namespace sluice::test {
namespace {

class Director {
 public:
  explicit Director(const std::string& path)
      : socket_(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    checked(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
            "connect");
  }

  // Empty once the director has hung up.
  std::optional<Json> receive() {
    std::string line;
    while (!line.ends_with('\n')) {
      std::array<char, 4096> part{};
      const ssize_t size = TEMP_FAILURE_RETRY(read(socket_.get(), part.data(), part.size()));
      if (checked(size, "read") == 0) return std::nullopt;
      line.append(part.data(), size);
    }
    return Json::parse(line);
  }

  void tell(const Json& message) {
    const std::string line = message.dump() + '\n';
    for (std::string_view rest = line; !rest.empty();)
      rest.remove_prefix(checked(
          TEMP_FAILURE_RETRY(send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)), "send"));
  }

 private:
  Descriptor socket_;
};

std::map<std::string, Calls> calls_by_side(const Role& role) {
  std::map<std::string, Calls> sides{{"writer", writer_calls(role)},
                                     {"reader", reader_calls(role)},
                                     {"observer", observer_calls()}};
  Calls shared = process_calls();
  for (const auto& [name, call] : role.extra_calls)
    shared[name] = action([run = call](const Json&) { run(); });
  for (auto& [side, calls] : sides) calls.insert(shared.begin(), shared.end());
  return sides;
}

Json perform(const std::map<std::string, Calls>& sides, const Json& request) {
  try {
    return {{"result", sides.at(request.at("side")).at(request.at("call"))(request)}};
  } catch (const Error& error) {
    return {{"error", to_string(error.code())}, {"text", error.what()}};
  } catch (const std::exception& other) {
    return {{"failure", other.what()}};
  }
}

}  // namespace

int act(const Role& role) noexcept try {
  const std::map<std::string, Calls> sides = calls_by_side(role);
  Director director(role.director);
  director.tell({{"rank", role.rank}, {"pid", getpid()}});
  while (const std::optional<Json> request = director.receive())
    director.tell(perform(sides, *request));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "actor: " << error.what() << '\n';
  return 1;
}

}  // namespace sluice::test
