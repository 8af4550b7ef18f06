// The process's cards, and the sessions on them that jobs take in turn.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/plugin.h"

namespace pca {

struct CudaSurvey {
  std::vector<Card> cards;
  // Why no card can be used, or "".
  std::string problem;
};

// Loads the plugin, but opens no card.
CudaSurvey surveyCuda();

// A back end on the given card, for one job, which `cpu` must outlive. A card's first lease runs the
// self-check. Throws Code::deviceUnavailable with the reason, or Code::deviceFailure.
std::shared_ptr<Backend> leaseCudaBackend(int card, Backend& cpu, int threads);

// Never opened, open but with nothing kept on it, or ready for a job.
enum class Warmth { cold, open, warm };
Warmth warmthOfCard(int card);

// Sessions, with their streams, handles and memory, are kept for later jobs while anyone retains them. After
// the last release they are closed in the background, and so are those that come back from a lease later.
void retainCudaSessions();
void releaseCudaSessions();
// A release that closes nothing, for a thread that is ending, perhaps along with the process.
void abandonCudaSessions();

}  // namespace pca
