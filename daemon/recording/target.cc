#include "daemon/recording/target.h"

#include <utility>

#include "common/clock.h"
#include "common/error.h"
#include "profile/warning_codes.h"

namespace profd {

Target::Target(Services& services, const RecordingSettings& settings, OverheadGovernor& governor,
               pid_t pid, std::function<void()> request_refresh)
    : services_(services),
      settings_(settings),
      governor_(governor),
      pid_(pid),
      heap_sources_(settings, services.kernel.renames, governor, std::move(request_refresh)),
      probes_(std::make_shared<ProcessProbes>(services, settings, pid)) {}

Target::~Target() {
  Stop();
  if (probes_->IsInPlace()) services_.probe_remover.Post([probes = std::move(probes_)] {});
}

bool Target::ClaimProbes() {
  if (!UsesProbes(settings_.options)) return false;
  // Probes on the daemon's own allocator would fire while it handles their events, without end.
  if (pid_ == getpid()) return false;
  has_claim_ = has_claim_ || services_.probe_claims.Claim(pid_);
  if (has_claim_) {
    governor_.Add(pid_);
  } else {
    traced_->tally.Note({warning_code::kProbesInUse,
                         static_cast<Caveat::Scope>(Caveat::kHeap | Caveat::kCallCounts),
                         Caveat::Effect::kPartial,
                         "another recording has the probes of " + traced_->process.name});
  }
  return has_claim_;
}

void Target::Prepare(std::shared_ptr<TracedProcess> traced, bool insist) {
  traced_ = std::move(traced);
  if (!ClaimProbes() && insist && UsesProbes(settings_.options)) {
    throw Error("process " + std::to_string(pid_) +
                " is already being recorded with probes; detach that recording (`profctl list` "
                "shows it), or add --heap off");
  }
  // Probes can fire far faster than stacks can be copied, so their tables cannot wait.
  loads_tables_at_once_ = insist || has_claim_;
  if (loads_tables_at_once_) ScanAndLoadTables();
}

void Target::ScanAndLoadTables() {
  traced_->Rescan();
  for (const Mapping& mapping : traced_->space.Live()) {
    if (mapping.file && loads_tables_at_once_) mapping.file->LoadTable();
  }
}

void Target::Attach() {
  layout_.emplace(services_.kernel, traced_->id);
  needs_layout_ = true;
  ScanAndLoadTables();
  if (has_claim_) heap_sources_.BeginProgram(traced_, HeapSources::Birth::kAttach, Now());
  Publish();
  PlaceProbes(/*on_time=*/true);
  cpu_time_before_ = ReadCpuTime(pid_);
}

void Target::Begin(std::shared_ptr<TracedProcess> traced, HeapSources::Birth birth, int64_t time,
                   bool muted) {
  if (traced_) {
    // A program can end before its turn to be probed has come.
    Refresh();
    heap_sources_.EndProgram();
    traced_->tally.CloseLedger();
  }
  traced_ = std::move(traced);
  muted_ = muted;
  layout_.emplace(services_.kernel, traced_->id);
  probed_version_.reset();
  copies_all_stacks_ = false;
  if (muted) return layout_->Mute();
  needs_layout_ = ClaimProbes();
  needs_scan_ = needs_layout_;
  if (has_claim_) heap_sources_.BeginProgram(traced_, birth, time);
}

void Target::OnThreadExit(pid_t thread) {
  probes_->OnThreadExit(thread);
  // The library reports this itself, in order with its other events.
  if (!heap_sources_.WantsUprobes()) return;
  const HeapEvent event{.tid = thread, .kind = HeapEvent::Kind::kThreadExit};
  traced_->tally.Apply({&event, 1});
}

void Target::OnUnmapping(int64_t time) {
  traced_->NoteUnmapping(time);
  needs_scan_ = true;
}

void Target::Refresh() {
  if (muted_) return;
  traced_->space.RetryUnreadFiles();
  const bool copied = std::exchange(copied_stack_, false);
  const bool scans = std::exchange(needs_scan_, false) ||
                     (copied && !copies_all_stacks_ &&
                      traced_->WatchedMappings().size() < traced_->space.Live().size());
  if (scans) traced_->Rescan();
  const bool remapped = probed_version_ != traced_->space.version();
  if (remapped && settings_.options.unwind != UnwindMode::kCopy && traced_->SwapsCodeUnnoticed()) {
    copies_all_stacks_ = true;
    traced_->tally.Note({.code = warning_code::kCodeReplaced,
                         .text = traced_->process.name +
                                 " put one library in another's place at a fixed address, so a few "
                                 "stacks just then may be wrong; --unwind copy avoids that"});
  }
  const bool changes_source = probes_heap_ != heap_sources_.WantsUprobes();
  if (copied || scans || remapped || changes_source) Publish();
  if (remapped || changes_source) PlaceProbes(/*on_time=*/false);
}

// If code were mapped and unmapped unnoticed, its table would be applied to the next code at that
// address. But probes fire too fast to wait for a scan, so we wait for one only once the process
// has unmapped code.
std::vector<Mapping> Target::MappingsToPublish() {
  if (copies_all_stacks_) return {};
  const bool is_probed =
      has_claim_ && (heap_sources_.WantsUprobes() || !settings_.options.count_calls.empty());
  return is_probed && traced_->scanned_epoch() == 0 ? traced_->space.Live()
                                                    : traced_->WatchedMappings();
}

void Target::Publish() {
  traced_->interpreter.Find();
  if (needs_layout_) {
    layout_->Publish(MappingsToPublish(), traced_->scanned_epoch(), traced_->interpreter);
  }
}

void Target::PlaceProbes(bool on_time) {
  probed_version_ = traced_->space.version();
  traced_->LocatePerfMap();
  probes_heap_ = heap_sources_.WantsUprobes();
  if (!has_claim_) return;
  if (probes_heap_ || !settings_.options.count_calls.empty()) governor_.Govern(pid_, probes_);
  probes_->PlaceProbes(traced_, probes_heap_, on_time);
  NoteUnprobedCode();
}

void Target::NoteUnprobedCode() {
  const auto note = [this](bool heap, const std::string& text) {
    const int scope = (heap && probes_heap_ ? Caveat::kHeap : 0) |
                      (settings_.options.count_calls.empty() ? 0 : Caveat::kCallCounts);
    if (scope == 0) return;
    traced_->tally.Note({warning_code::kCodeNotProbed, static_cast<Caveat::Scope>(scope),
                         Caveat::Effect::kPartial, text});
  };
  for (const Mapping& mapping : traced_->space.Live()) {
    if (mapping.moved && mapping.file) {
      note(
          mapping.file->summary().allocator != Allocator::kNone,
          "the process moved the code of " + mapping.path + " to memory that uprobes cannot reach");
    } else if (mapping.unread_file || mapping.open_failure == kUnreadable) {
      note(true, mapping.path + " could not be read, so it got no probes");
    }
  }
}

int64_t Target::CpuTime(std::optional<int64_t> total) const {
  if (muted_) return 0;
  return std::max<int64_t>(0, (total ? *total : ReadCpuTime(pid_)) - cpu_time_before_);
}

void Target::Stop() {
  probes_->Disarm();
  heap_sources_.EndProgram();
  if (!std::exchange(has_claim_, false)) return;
  governor_.Remove(pid_);
  services_.probe_claims.Release(pid_);
}

}  // namespace profd
