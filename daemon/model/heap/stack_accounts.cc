#include "daemon/model/heap/stack_accounts.h"

namespace profd {
namespace {

constexpr uint8_t kNoSizeClass = UINT8_MAX;

}  // namespace

void StackAccounts::Open(StackId stack) {
  if (stack >= accounts_.size()) accounts_.Grow(std::max<size_t>(std::bit_ceil(stack + 1), 64));
  if (stack >= size_) {
    charge_.Add((stack + 1 - size_) * (sizeof(Account) + sizeof(StackId)));
    size_ = stack + 1;
  }
  Account& account = accounts_[stack];
  account.usual_class = kNoSizeClass;
  account.ignored = is_ignored_ && is_ignored_(stack);
  account.opened = true;
}

StackAccounts::SizeSum& StackAccounts::OtherSize(Account& account, uint8_t size_class) {
  if (account.usual_class == kNoSizeClass) {
    account.usual_class = size_class;
    return account.usual;
  }
  if (account.histogram == 0) {
    histograms_.push_back({size_class});
    account.histogram = histograms_.size();
    charge_.Add(sizeof(Histogram));
  }
  auto& [first_class, sums] = histograms_[account.histogram - 1];
  if (size_class - first_class < sums.size()) return sums[size_class - first_class];
  const size_t before = sums.size();
  if (size_class < first_class) {
    sums.insert(sums.begin(), first_class - size_class, {});
    first_class = size_class;
  }
  if (size_class - first_class >= sums.size()) sums.resize(size_class - first_class + 1);
  histogram_sums_ += sums.size() - before;
  charge_.Add((sums.size() - before) * sizeof(SizeSum));
  return sums[size_class - first_class];
}

void StackAccounts::MarkChanged(StackId stack) {
  if (!std::exchange(accounts_[stack].changed, true)) changed_.push_back(stack);
}

std::vector<StackHolding> StackAccounts::Changes() const {
  std::vector<StackHolding> changes;
  changes.reserve(changed_.size());
  for (const StackId stack : changed_)
    changes.push_back({stack, accounts_[stack].heap.inuse_space});
  return changes;
}

size_t StackAccounts::ForgetChanges() {
  for (const StackId stack : changed_) {
    Account& account = accounts_[stack];
    account.changed = false;
    holding_stacks_ -= account.was_holding ? 1 : 0;
    account.was_holding = account.heap.inuse_space > 0;
    holding_stacks_ += account.was_holding ? 1 : 0;
  }
  changed_.clear();
  return holding_stacks_;
}

void StackAccounts::Describe(LedgerReport& report) const {
  report.stacks.reserve(size_);
  report.sizes.reserve(size_ + histogram_sums_);
  for (StackId stack = 0; stack < size_; ++stack) {
    const Account& account = accounts_[stack];
    report.stacks.emplace_back(account.heap).peak_space = PeakShare(account);
    const auto add = [&](uint32_t size_class, const SizeSum& sum) {
      if (sum.objects > 0) report.sizes.push_back({stack, size_class, sum.objects, sum.bytes});
    };
    add(account.usual_class, account.usual);
    if (account.histogram == 0) continue;
    const Histogram& histogram = histograms_[account.histogram - 1];
    uint32_t size_class = histogram.first_class;
    for (const SizeSum& sum : histogram.sums) add(size_class++, sum);
  }
}

}  // namespace profd
