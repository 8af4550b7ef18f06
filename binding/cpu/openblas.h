// OpenBLAS's process-wide state.
#pragma once

#include <string>

namespace pca {

// Keeps OpenBLAS to the thread that calls it. Its own threads would multiply with ours, make results depend
// on what else is running, and hang a fork() in mid-call.
void confineOpenBlas();

std::string blasVersion();
std::string blasKernel();

}  // namespace pca
