#include "tests/support/failure_notes.h"

#include <doctest/doctest.h>

#include <iostream>

namespace profd::test {
namespace {

std::string& PendingNotes() {
  static std::string notes;
  return notes;
}

struct NotePrinter : doctest::IReporter {
  explicit NotePrinter(const doctest::ContextOptions& /*options*/) {}

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (!stats.testCaseSuccess) std::cout << PendingNotes() << std::endl;
    PendingNotes().clear();
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};

REGISTER_LISTENER("failure_notes", 1, NotePrinter);

}  // namespace

void ShowOnFailure(const std::string& text) { PendingNotes() += text; }

}  // namespace profd::test
