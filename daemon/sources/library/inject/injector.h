#pragma once

// Loads the library into a running process. A separate, short-lived process does the tracing, so a
// daemon that is stopped, killed or busy cannot hold up a thread of the target.

#include <sys/types.h>

#include <functional>
#include <stop_token>

namespace profd {

enum class InjectionStep {
  kCheck,  // Only find out whether it would be refused.
  kLoad,
};

// `is_current` tells whether the process still runs the program that was attached to. Throws an
// Error with the reason if it cannot be done safely. After a stop, no further thread is tried.
void Inject(pid_t pid, InjectionStep step, const std::function<bool()>& is_current,
            const std::stop_token& stop);

// Call first in main. Does not return if this process was started as the injector.
void RunInjectorIfAsked(int argc, char** argv);

}  // namespace profd
