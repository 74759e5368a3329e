#include "client/html/stack_table.h"

#include <doctest/doctest.h>

#include "tests/unit/profile/flat_model.h"

namespace profd::test {

TEST_CASE("the page's stacks unpack to the flat stacks, sorted and each once") {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    INFO("seed ", seed);
    const std::vector<Profile> profiles{TangledProfile(seed), TangledProfile(seed + 100)};
    StackTable table(/*across_builds=*/true);
    for (const Profile& profile : profiles) table.Add(profile);
    const StackTable::Packed packed = table.Pack();
    std::vector<std::vector<uint32_t>> stacks;
    std::vector<uint32_t> stack;
    for (auto code = packed.code.begin(); code != packed.code.end(); code += 2 + code[1]) {
      stack.resize(code[0]);
      stack.insert(stack.end(), code + 2, code + 2 + code[1]);
      CHECK((stacks.empty() || stacks.back() < stack));
      stacks.push_back(stack);
    }
    CHECK(stacks.size() == packed.stacks);
    size_t sample = 0;
    for (const Profile& profile : profiles) {
      const RowIndex index(profile, {.across_builds = true});
      for (SampleId id = 0; id < profile.samples.size(); ++id) {
        CHECK(std::ranges::equal(
            stacks.at(packed.stack_of_sample[sample++]), FlatPath(index, id), {},
            [&](uint32_t function) { return table.functions()[function].name; },
            [&](RowId row) { return index.names()[row].name; }));
      }
    }
  }
}

}  // namespace profd::test
