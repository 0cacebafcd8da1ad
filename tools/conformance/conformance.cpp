#include "tools/conformance/checks.hpp"

namespace sluice::conformance {

const std::vector<Check>& checks() {
  static const std::vector<Check> all = [] {
    std::vector<Check> list;
    for (const auto& topic : {manner_checks(), read_checks(), failure_checks(), optional_checks()})
      list.insert(list.end(), topic.begin(), topic.end());
    return list;
  }();
  return all;
}

CheckResult run(const Check& check, const TestSubject& subject) {
  try {
    check.body(subject);
    return {};
  } catch (const NotApplicable& reason) {
    return {Verdict::not_applicable, reason.what()};
  } catch (const Failure& failure) {
    return {Verdict::failed,
            fmt::format("a call failed with {}: {}", name_of(failure.status()), failure.what())};
  } catch (const std::exception& error) {
    return {Verdict::failed, error.what()};
  }
}

}  // namespace sluice::conformance
