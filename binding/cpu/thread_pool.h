// The process's only pool of compute threads. OpenBLAS runs single-threaded inside it.
#pragma once

#include <functional>

namespace pca {

// OpenBLAS has scratch space for a fixed number of callers at once, which this stays well under.
constexpr int kMostThreads = 96;

// Runs body(i) for each i < count on up to `threads` threads, the caller's among them. Tasks are claimed in
// order by whichever thread is free, so a result must not depend on who runs what. Concurrent callers share
// the helpers, and each makes progress even if it gets none. Rethrows the error of the lowest i.
void parallelFor(int threads, int count, const std::function<void(int)>& body);

}  // namespace pca
