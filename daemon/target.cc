#include "daemon/target.h"

#include <utility>

#include "common/error.h"

namespace profd {

void RequireUnprobed(const Services& services, pid_t pid) {
  if (!services.probed_processes.contains(pid) && pid != getpid()) return;
  throw Error("process " + std::to_string(pid) +
              " is already being recorded with probes; detach that recording (`profctl list` "
              "shows it), or add --heap off");
}

Target::Target(Services& services, const RecordingSettings& settings, pid_t pid)
    : services_(services),
      settings_(settings),
      pid_(pid),
      heap_sources_(settings),
      probes_(std::make_unique<ProcessProbes>(services, settings, pid)) {}

Target::~Target() { services_.probe_remover.Dispose(Stop()); }

bool Target::ClaimProbes() {
  if (!UsesProbes(settings_.options)) return false;
  // Probes on our own allocator would feed on the events that they cause.
  if (pid_ == getpid()) return false;
  has_claim_ = has_claim_ || services_.probed_processes.insert(pid_).second;
  if (!has_claim_) {
    image_->tally.Note({static_cast<Caveat::Scope>(Caveat::kHeap | Caveat::kCallCounts),
                        Caveat::Effect::kPartial,
                        "another recording has the probes of " + image_->process.name});
  }
  return has_claim_;
}

void Target::Attach(std::shared_ptr<Image> image, bool insist) {
  image_ = std::move(image);
  if (insist && UsesProbes(settings_.options) && !has_claim_) RequireUnprobed(services_, pid_);
  ClaimProbes();
  layout_.emplace(services_.programs, image_->id);
  needs_layout_ = true;
  image_->Rescan();
  // Probes can fire far faster than stacks can be copied, so their tables cannot wait.
  for (const Mapping& mapping : image_->space.Live()) {
    if (mapping.file && (insist || has_claim_)) mapping.file->LoadTable();
  }
  if (has_claim_) heap_sources_.BeginImage(image_, HeapSources::Birth::kAttach);
  Publish();
  Cover(/*on_time=*/true);
  cpu_time_before_ = ReadCpuTime(pid_);
}

void Target::Begin(std::shared_ptr<Image> image, HeapSources::Birth birth, bool muted) {
  if (image_) {
    // An image can end before its turn to be probed has come.
    Refresh();
    heap_sources_.EndImage();
    image_->tally.CloseLedger();
  }
  image_ = std::move(image);
  muted_ = muted;
  layout_.emplace(services_.programs, image_->id);
  covered_version_.reset();
  copies_all_stacks_ = false;
  if (muted) return layout_->Mute();
  needs_layout_ = ClaimProbes();
  needs_scan_ = needs_layout_;
  if (has_claim_) heap_sources_.BeginImage(image_, birth);
}

void Target::OnThreadExit(pid_t thread) {
  probes_->OnThreadExit(thread);
  // The library reports this itself, in order with its other events.
  if (!heap_sources_.WantsUprobes()) return;
  const HeapEvent event{.tid = thread, .kind = HeapEvent::Kind::kThreadExit};
  image_->tally.Apply({&event, 1});
}

void Target::OnUnmapping(int64_t time) {
  image_->NoteUnmapping(time);
  needs_scan_ = true;
}

void Target::Refresh() {
  if (muted_) return;
  image_->space.RetryUnreadFiles();
  const bool copied = std::exchange(copied_stack_, false);
  const bool scans = std::exchange(needs_scan_, false) ||
                     (copied && !copies_all_stacks_ &&
                      image_->WatchedMappings().size() < image_->space.Live().size());
  if (scans) image_->Rescan();
  const bool remapped = covered_version_ != image_->space.version();
  if (remapped && settings_.options.unwind != UnwindMode::kCopy && image_->SwapsCodeUnnoticed()) {
    copies_all_stacks_ = true;
    image_->tally.Note({.text = image_->process.name +
                                " put one library in another's place at a fixed address, so a few "
                                "stacks just then may be wrong; --unwind copy avoids that"});
  }
  const bool changes_source = covered_heap_ != heap_sources_.WantsUprobes();
  if (copied || scans || remapped || changes_source) Publish();
  if (remapped || changes_source) Cover(/*on_time=*/false);
}

// Code that came and went unnoticed would lend its table to the next code at its address. But
// probes fire too fast to wait for a scan, so they do only once the process has unmapped code.
std::vector<Mapping> Target::MappingsToPublish() {
  if (copies_all_stacks_) return {};
  const bool is_probed =
      has_claim_ && (heap_sources_.WantsUprobes() || !settings_.options.count_calls.empty());
  return is_probed && image_->scanned_epoch() == 0 ? image_->space.Live()
                                                   : image_->WatchedMappings();
}

void Target::Publish() {
  if (needs_layout_) layout_->Publish(MappingsToPublish(), image_->scanned_epoch());
}

void Target::Cover(bool on_time) {
  covered_version_ = image_->space.version();
  image_->LocatePerfMap();
  covered_heap_ = heap_sources_.WantsUprobes();
  if (has_claim_) probes_->Cover(image_, covered_heap_, on_time);
  if (has_claim_) NoteUnprobedCode();
}

void Target::NoteUnprobedCode() {
  const auto note = [this](bool heap, const std::string& text) {
    const int scope = (heap && covered_heap_ ? Caveat::kHeap : 0) |
                      (settings_.options.count_calls.empty() ? 0 : Caveat::kCallCounts);
    if (scope == 0) return;
    image_->tally.Note({static_cast<Caveat::Scope>(scope), Caveat::Effect::kPartial, text});
  };
  for (const Mapping& mapping : image_->space.Live()) {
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

std::unique_ptr<ProcessProbes> Target::Stop() {
  if (!probes_) return nullptr;
  probes_->Disarm();
  heap_sources_.EndImage();
  if (has_claim_) services_.probed_processes.erase(pid_);
  return std::move(probes_);
}

}  // namespace profd
