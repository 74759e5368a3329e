#include "profile/stack_tree.h"

#include <doctest/doctest.h>

#include <set>

#include "profile/call_tree.h"
#include "profile/formats/callgrind.h"
#include "profile/formats/folded.h"
#include "profile/groups.h"
#include "profile/merge.h"
#include "profile/stack_queue.h"
#include "profile/transforms.h"
#include "tests/unit/profile/flat_model.h"

namespace profd::test {
namespace {

using RowPath = std::vector<RowId>;

void CheckIsPrefixTree(const Profile& profile) {
  std::set<std::pair<NodeId, LocationId>> seen;
  for (NodeId id = 1; id < profile.nodes.size(); ++id) {
    REQUIRE(profile.nodes[id].parent < id);
    REQUIRE(seen.emplace(profile.nodes[id].parent, profile.nodes[id].location).second);
  }
}

std::vector<std::string> FlatNames(const RowIndex& index, SampleId id) {
  std::vector<std::string> names;
  for (const RowId row : FlatPath(index, id)) names.push_back(index.names()[row].name);
  return names;
}

Values FlatFolded(const Profile& profile, const RowKey& key) {
  const bool prefixed = !DependsOnStack(key.kind);
  const RowIndex frames(profile, prefixed ? RowKey{} : key);
  const RowIndex owners(profile, {key.kind, "", true});
  const Metric& cpu = ChooseMetric(profile, "cpu");
  Values lines;
  for (SampleId id = 0; id < profile.samples.size(); ++id) {
    std::string line = prefixed ? FlatNames(owners, id)[0] + ";" : "";
    for (const std::string& name : FlatNames(frames, id)) line += name + ";";
    line.back() = ' ';
    if (cpu.values[id] != 0) lines[line] += cpu.values[id];
  }
  return lines;
}

struct FlatCallNode {
  Cost cost;
  SampleId first = 0;
};

void CheckCallNode(const CallTree& tree, uint32_t id, const RowPath& path,
                   const std::map<RowPath, FlatCallNode>& flat) {
  CHECK(tree[id].cost.self == flat.at(path).cost.self);
  CHECK(tree[id].cost.inclusive == flat.at(path).cost.inclusive);
  std::vector<std::pair<int64_t, SampleId>> ranks;
  for (const uint32_t child : tree[id].children) {
    RowPath longer = path;
    longer.push_back(tree[child].row);
    ranks.emplace_back(-tree[child].cost.inclusive, flat.at(longer).first);
    CheckCallNode(tree, child, longer, flat);
  }
  CHECK(std::ranges::is_sorted(ranks));
}

}  // namespace

TEST_CASE("a stack has one node, in whatever order stacks are added") {
  std::mt19937 random(1);
  Profile profile;
  NodeInterner interner(profile.nodes);
  std::map<std::vector<LocationId>, NodeId> known;
  for (SampleId id = 0; id < 3000; ++id) {
    std::vector<LocationId> stack(random() % 9);
    for (LocationId& frame : stack) frame = random() % 3;
    profile.samples.push_back({interner.AddStack(stack)});
    std::ranges::reverse(stack);
    REQUIRE(FlatStack(profile, id) == stack);
    REQUIRE(known.emplace(stack, profile.samples[id].node).first->second ==
            profile.samples[id].node);
  }
  CheckIsPrefixTree(profile);
}

TEST_CASE("stacks get the same nodes in batches as one by one") {
  std::mt19937 random(1);
  std::vector<NodeId> leaves;
  size_t nodes = 1;
  StackQueue queue([&](std::span<const NodeId> more, std::span<const Node> added) {
    leaves.insert(leaves.end(), more.begin(), more.end());
    nodes += added.size();
  });
  std::vector<Node> single(1);
  NodeInterner interner(single);
  std::vector<NodeId> expected;
  std::vector<LocationId> stack;  // Outermost first.
  for (size_t frames = 0; frames < 5 * StackQueue::kBatchFrames / 2; frames += stack.size()) {
    stack.resize(random() % (stack.size() + 1));
    for (size_t more = random() % 12; more > 0; --more) stack.push_back(random() % 3);
    queue.Push(stack);
    expected.push_back(interner.AddStack(std::vector(stack.rbegin(), stack.rend())));
  }
  CHECK(std::ranges::equal(queue.Finish(), single, [](const Node& a, const Node& b) {
    return a.parent == b.parent && a.location == b.location;
  }));
  CHECK(nodes == single.size());
  CHECK((leaves == expected));
}

TEST_CASE("rows of the tree are those of the flat stacks") {
  ForTangledProfiles([](const Profile& profile, const RowKey& key) {
    const RowIndex index(profile, key);
    const Metric& cpu = ChooseMetric(profile, "cpu");
    std::vector<Cost> costs = SumRows(index, cpu);
    for (SampleId id = 0; id < profile.samples.size(); ++id) {
      const RowPath path = FlatPath(index, id);
      costs[path.back()].self -= cpu.values[id];
      for (const RowId row : std::set(path.begin(), path.end())) {
        costs[row].inclusive -= cpu.values[id];
      }
    }
    CHECK(std::ranges::all_of(costs, [](Cost c) { return c.self == 0 && c.inclusive == 0; }));
  });
}

TEST_CASE("edges of the tree are those of the flat stacks") {
  using Edge = std::pair<RowId, RowId>;
  ForTangledProfiles([](const Profile& profile, const RowKey& key) {
    const RowIndex index(profile, key);
    for (const Metric& metric : profile.metrics) {
      std::map<Edge, int64_t> flat;
      for (SampleId id = 0; id < profile.samples.size(); ++id) {
        if (metric.values[id] == 0) continue;
        const RowPath path = FlatPath(index, id);
        std::set<Edge> edges;
        for (size_t i = 1; i < path.size(); ++i) {
          const bool counts =
              metric.name == "calls" ? i + 1 == path.size() : path[i - 1] != path[i];
          if (counts) edges.emplace(path[i - 1], path[i]);
        }
        for (const Edge& edge : edges) flat[edge] += metric.values[id];
      }
      std::map<Edge, int64_t> found;
      for (const CallEdge& it : SumEdges(index, metric)) found[{it.caller, it.callee}] = it.value;
      CHECK(found == flat);
    }
  });
}

TEST_CASE("the call tree is that of the flat stacks, and ties go to the earlier sample") {
  ForTangledProfiles([](const Profile& profile, const RowKey& key) {
    const RowIndex index(profile, key);
    const Metric& cpu = ChooseMetric(profile, "cpu");
    const auto is_last = [](RowId row, size_t depth) { return depth == 5 || row == 3; };
    std::map<RowPath, FlatCallNode> flat;
    for (SampleId id = 0; id < profile.samples.size(); ++id) {
      if (cpu.values[id] == 0) continue;
      RowPath path;
      flat[path].cost.inclusive += cpu.values[id];
      for (const RowId row : FlatPath(index, id)) {
        path.push_back(row);
        flat.emplace(path, FlatCallNode{.first = id}).first->second.cost.inclusive +=
            cpu.values[id];
        if (is_last(row, path.size() - 1)) break;
      }
      flat[path].cost.self += cpu.values[id];
    }
    const CallTree tree = BuildCallTree(index, cpu, is_last);
    REQUIRE(tree.size() == flat.size());
    CheckCallNode(tree, 0, {}, flat);
  });
}

TEST_CASE("folded lines of the tree are the flat stacks, sorted as text") {
  ForTangledProfiles([](const Profile& profile, const RowKey& key) {
    std::string text;
    for (const auto& line : FlatFolded(profile, key)) {
      text += line.first + std::to_string(line.second) + "\n";
    }
    CHECK(WriteFolded(profile, ChooseMetric(profile, "cpu"), key) == text);
  });
}

TEST_CASE("merging and grouping change the tree as they would the flat stacks") {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    INFO("seed ", seed);
    const Profile first = TangledProfile(seed);
    const Profile second = TangledProfile(seed + 100);
    Profile sum = MergeProfiles({first, second});
    CheckIsPrefixTree(sum);
    Values expected = FlatFolded(first, {});
    for (const auto& line : FlatFolded(second, {})) expected[line.first] += line.second;
    Values merged = FlatFolded(sum, {});
    for (Values* lines : {&expected, &merged}) {
      std::erase_if(*lines, [](const auto& line) { return line.second == 0; });
    }
    CHECK(merged == expected);

    const Profile before = sum;
    // The group may have the allocator's name, and is then one frame with it.
    const std::string group = seed % 2 == 0 ? "as" : "glibc-malloc";
    FoldGroups(sum, {ParseGroup(group + "=^a")}, true);
    CheckIsPrefixTree(sum);
    const RowIndex old_rows(before, {});
    const RowIndex new_rows(sum, {});
    for (SampleId id = 0; id < sum.samples.size(); ++id) {
      std::vector<std::string> names;
      for (const std::string& name : FlatNames(old_rows, id)) {
        std::string frame = name == "malloc" ? "<glibc-malloc>" : name;
        if (name[0] == 'a') frame = "<" + group + ">";
        if (frame == name || names.empty() || names.back() != frame) names.push_back(frame);
        if (name == "malloc") break;
      }
      CHECK(FlatNames(new_rows, id) == names);
    }
  }
}

TEST_CASE("a function's inclusive cost in callgrind is that of its row") {
  for (const uint32_t seed : {1, 2, 4, 5, 7, 8, 10, 11}) {
    INFO("seed ", seed);
    Profile profile = TangledProfile(seed);
    ExpandInlinedFrames(profile);
    // Readers sum the calls into a function, or if there are none the lines within it.
    std::map<std::string, std::string> names;
    Values into;
    Values within;
    std::string function;
    std::string callee;
    for (const std::string& line : Split(WriteCallgrind(profile, "cpu"), '\n')) {
      if (line.starts_with("fn=") || line.starts_with("cfn=")) {
        const size_t open = line.find('(');
        const size_t close = line.find(')');
        std::string& id = line[0] == 'f' ? function : callee;
        id = line.substr(open, close - open);
        if (close + 1 < line.size()) names[id] = line.substr(close + 2);
      } else if (!line.empty() && std::isdigit(line[0]) != 0) {
        const int64_t cost = std::stol(Split(line, ' ')[1]);
        within[function] += cost;
        if (!callee.empty()) into[std::exchange(callee, "")] += cost;
      }
    }
    Values inclusive;
    for (const auto& it : names) {
      const int64_t cost = into.contains(it.first) ? into[it.first] : within[it.first];
      if (cost != 0 && it.second != "[root]") inclusive[it.second] += cost;
    }
    CHECK(inclusive == CostsOf(profile, "cpu", RowKind::kFunction, &Cost::inclusive));
  }
}

}  // namespace profd::test
