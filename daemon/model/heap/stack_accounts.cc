#include "daemon/model/heap/stack_accounts.h"

namespace profd {

void StackAccounts::Open(StackId stack) {
  if (stack >= accounts_.size()) accounts_.resize(size_t{stack} + 1);
  accounts_[stack].ignored = is_ignored_ && is_ignored_(stack);
  accounts_[stack].opened = true;
}

StackAccounts::SizeSum& StackAccounts::OtherSize(Account& account, uint8_t size_class) {
  if (account.usual_class == kNoClass) {
    account.usual_class = size_class;
    return account.usual;
  }
  if (account.histogram == kNoHistogram) {
    account.histogram = histograms_.size();
    histograms_.push_back({size_class});
  }
  auto& [first_class, sums] = histograms_[account.histogram];
  if (size_class < first_class) {
    sums.insert(sums.begin(), first_class - size_class, {});
    first_class = size_class;
  }
  if (size_class - first_class >= sums.size()) sums.resize(size_class - first_class + 1);
  return sums[size_class - first_class];
}

void StackAccounts::MarkChanged(StackId stack) {
  if (!std::exchange(accounts_[stack].changed, true)) changed_.push_back(stack);
}

std::vector<Holding> StackAccounts::TakeChanges() {
  std::vector<Holding> changes;
  changes.reserve(changed_.size());
  for (const StackId stack : changed_) {
    accounts_[stack].changed = false;
    changes.push_back({stack, accounts_[stack].heap.inuse_space});
  }
  changed_.clear();
  return changes;
}

std::vector<StackHeap> StackAccounts::Stacks() const {
  std::vector<StackHeap> stacks;
  stacks.reserve(accounts_.size());
  for (const Account& account : accounts_) {
    stacks.emplace_back(account.heap).peak_space = PeakShare(account);
  }
  return stacks;
}

std::vector<SizeCount> StackAccounts::Sizes() const {
  std::vector<SizeCount> sizes;
  for (StackId stack = 0; stack < accounts_.size(); ++stack) {
    const auto add = [&](unsigned size_class, const SizeSum& sum) {
      if (sum.objects == 0) return;
      sizes.push_back({stack, (uint64_t{1} << size_class) / 2, sum.objects, sum.bytes});
    };
    const Account& account = accounts_[stack];
    add(account.usual_class, account.usual);
    if (account.histogram == kNoHistogram) continue;
    unsigned size_class = histograms_[account.histogram].first_class;
    for (const SizeSum& sum : histograms_[account.histogram].sums) add(size_class++, sum);
  }
  return sizes;
}

}  // namespace profd
