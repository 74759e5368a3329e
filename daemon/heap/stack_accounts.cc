#include "daemon/heap/stack_accounts.h"

namespace profd {

void StackAccounts::Open(StackId stack) {
  if (stack >= accounts_.size()) accounts_.resize(size_t{stack} + 1);
  accounts_[stack].ignored = is_ignored_ && is_ignored_(stack);
  accounts_[stack].opened = true;
}

void StackAccounts::Widen(Account& account, unsigned size_class) {
  if (account.sizes.empty()) account.first_class = size_class;
  if (size_class < account.first_class) {
    account.sizes.insert(account.sizes.begin(), account.first_class - size_class, {});
    account.first_class = size_class;
  } else {
    account.sizes.resize(size_class - account.first_class + 1);
  }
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
    unsigned size_class = accounts_[stack].first_class;
    for (const SizeSum& sum : accounts_[stack].sizes) {
      const uint64_t max_size = (uint64_t{1} << size_class++) / 2;
      if (sum.objects > 0) sizes.push_back({stack, max_size, sum.objects, sum.bytes});
    }
  }
  return sizes;
}

}  // namespace profd
