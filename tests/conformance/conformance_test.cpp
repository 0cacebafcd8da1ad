// Runs the conformance suite on one plugin, as one GoogleTest case for each check.
//
//   conformance_test PLUGIN [provider=NAME] [libfabric=MAJOR] [encrypted] [compressed]
//   [lacks=CHECK]...
//
// A check may be not applicable only if `lacks` names it, and then it must be.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <set>

#include "tests/conformance/subject.hpp"

namespace sluice::test {
namespace {

using conformance::Check;
using conformance::Verdict;

class CheckTest : public testing::Test {
 public:
  CheckTest(const Check& check, const conformance::TestSubject& subject, Verdict expected)
      : check_(check), subject_(subject), expected_(expected) {}

  void TestBody() override {
    const conformance::CheckResult result = run(check_, subject_);
    EXPECT_EQ(result.verdict, expected_) << check_.promise << '\n' << result.detail;
  }

 private:
  const Check& check_;
  const conformance::TestSubject& subject_;
  Verdict expected_;
};

// Of the library that the plugin has brought into this process.
std::string libfabric_major() {
  void* const library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* const version = library != nullptr ? dlsym(library, "fi_version") : nullptr;
  if (version == nullptr) return "none";
  return std::to_string(reinterpret_cast<std::uint32_t (*)()>(version)() >> 16);
}

int run_suite(const char* plugin, std::span<char*> arguments) {
  conformance::TestSubject subject = subject_on_loopback(plugin);
  std::set<std::string, std::less<>> lacking;
  std::string libfabric;
  for (const std::string_view argument : arguments) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("provider="))
      subject.config.fabric_provider = value;
    else if (argument.starts_with("libfabric="))
      libfabric = value;
    else if (argument == "encrypted")
      subject.config.encryption = SLUICE_ENCRYPTION_REQUIRED;
    else if (argument == "compressed")
      subject.config.compression = SLUICE_COMPRESSION_LZ4;
    else if (argument.starts_with("lacks="))
      lacking.emplace(value);
    else
      throw std::invalid_argument("unknown argument " + std::string(argument));
  }
  for (const Check& check : conformance::checks()) {
    const Verdict expected =
        lacking.contains(check.name) ? Verdict::not_applicable : Verdict::passed;
    testing::RegisterTest("Conformance", std::string(check.name).c_str(), nullptr, nullptr,
                          __FILE__, __LINE__,
                          [&, expected] { return new CheckTest(check, subject, expected); });
  }
  const int outcome = RUN_ALL_TESTS();
  if (!libfabric.empty() && libfabric != libfabric_major())
    throw std::runtime_error("this ran on libfabric " + libfabric_major() + ", not " + libfabric);
  return outcome;
}

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) try {
  testing::InitGoogleTest(&argc, argv);
  if (argc < 2) throw std::invalid_argument("which plugin?");
  return sluice::test::run_suite(argv[1], std::span(argv, argc).subspan(2));
} catch (const std::exception& error) {
  std::cerr << "conformance_test: " << error.what() << '\n';
  return 1;
}
