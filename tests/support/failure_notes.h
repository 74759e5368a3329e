#pragma once

#include <string>

namespace profd::test {

// Prints the text at the end of the current test case, if that has failed by then.
void ShowOnFailure(const std::string& text);

}  // namespace profd::test
