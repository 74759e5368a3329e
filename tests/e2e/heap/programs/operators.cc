// Each form of operator new, ten times, with its delete for all but one block.

#include <new>

#include "site.h"

constexpr std::align_val_t kWide{64};

extern "C" {
SITE void* New() { return Kept(operator new(10)); }
SITE void* NewArray() { return Kept(operator new[](20)); }
SITE void* Nothrow() { return Kept(operator new(30, std::nothrow)); }
SITE void* NothrowArray() { return Kept(operator new[](40, std::nothrow)); }
SITE void* Aligned() { return Kept(operator new(50, kWide)); }
SITE void* AlignedArray() { return Kept(operator new[](60, kWide)); }
SITE void* AlignedNothrow() { return Kept(operator new(70, kWide, std::nothrow)); }
SITE void* AlignedNothrowArray() { return Kept(operator new[](80, kWide, std::nothrow)); }
}

namespace {

template <typename Delete>
void Exercise(void* (*site)(), Delete release) {
  for (int i = 0; i < 9; ++i) release(site(), i % 2 == 0);
  site();
}

}  // namespace

int main() {
  Exercise(New, [](void* p, bool sized) { sized ? operator delete(p, 10) : operator delete(p); });
  Exercise(NewArray,
           [](void* p, bool sized) { sized ? operator delete[](p, 20) : operator delete[](p); });
  Exercise(Nothrow, [](void* p, bool) { operator delete(p, std::nothrow); });
  Exercise(NothrowArray, [](void* p, bool) { operator delete[](p, std::nothrow); });
  Exercise(Aligned, [](void* p, bool sized) {
    sized ? operator delete(p, 50, kWide) : operator delete(p, kWide);
  });
  Exercise(AlignedArray, [](void* p, bool sized) {
    sized ? operator delete[](p, 60, kWide) : operator delete[](p, kWide);
  });
  Exercise(AlignedNothrow, [](void* p, bool) { operator delete(p, kWide, std::nothrow); });
  Exercise(AlignedNothrowArray, [](void* p, bool) { operator delete[](p, kWide, std::nothrow); });
}
