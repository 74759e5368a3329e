#include "daemon/sources/uprobes/probe_group.h"

#include <algorithm>
#include <utility>

#include "common/error.h"
#include "daemon/base/log.h"

namespace profd {

Probes ProbeGroup::Add(Probes wanted) {
  if (placed_before_closing_) {
    for (const ProbeKey& key : *placed_before_closing_) wanted.erase(key);
    return wanted;
  }
  for (const auto& set : sets_) {
    std::erase_if(wanted, [&](const auto& probe) { return set->probes().contains(probe.first); });
  }
  if (wanted.empty()) return wanted;
  auto set = std::make_unique<ProbeSet>(services_.kernel, target_, wanted, guarded_);
  try {
    set->Insert();
    set->Arm();
  } catch (...) {
    services_.probe_remover.Dispose(std::move(set));
    throw;
  }
  sets_.push_back(std::move(set));
  return wanted;
}

void ProbeGroup::Disarm() {
  for (const auto& set : sets_) set->Disarm();
}

std::vector<std::unique_ptr<ProbeSet>> ProbeGroup::Release() {
  Disarm();
  for (const auto& set : sets_) {
    for (const auto& [key, probe] : set->probes()) {
      if (set->Hits(key) > 0) hit_.insert(key);
    }
  }
  return std::exchange(sets_, {});
}

std::vector<std::unique_ptr<ProbeSet>> ProbeGroup::Close() {
  placed_before_closing_.emplace();
  for (const auto& set : sets_) {
    for (const auto& [key, probe] : set->probes()) placed_before_closing_->insert(key);
  }
  return Release();
}

void ProbeGroup::RemoveInBackground() {
  for (auto& set : Release()) services_.probe_remover.Dispose(std::move(set));
}

bool ProbeGroup::SurviveExit(pid_t thread) {
  const auto loses_anchor = [thread](const auto& set) { return set->anchor() == thread; };
  if (std::ranges::none_of(sets_, loses_anchor)) return true;
  if (services_.kernel.has_multi_uprobes()) {
    for (const auto& set : sets_) {
      if (loses_anchor(set)) set->Reanchor();
    }
    return true;
  }
  Probes all;
  for (const auto& set : sets_) all.insert(set->probes().begin(), set->probes().end());
  // Inserting probes waits for any removal in progress, so the old ones are removed afterwards.
  std::vector<std::unique_ptr<ProbeSet>> old = Release();
  Add(std::move(all));
  for (auto& set : old) services_.probe_remover.Dispose(std::move(set));
  return false;
}

// A perf uprobe removes itself from a child at its first hit. A link's probes are removed only when
// some link to the same instructions is closed, so we open a link that does nothing and close it.
void ProbeGroup::ClearFromChildren() {
  if (!services_.kernel.has_multi_uprobes()) return;
  for (const auto& set : sets_) {
    auto twin = std::make_shared<ProbeSet>(services_.kernel, target_, set->probes(), false);
    services_.probe_remover.Post([twin] {
      try {
        twin->Insert();
      } catch (const Error& error) {
        LogDebug(error.what());
      }
    });
  }
}

}  // namespace profd
