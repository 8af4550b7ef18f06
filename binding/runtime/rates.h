// How fast a device is, for the choice of device: "auto".
#pragma once

#include <optional>

#include "core/context.h"

namespace pca {

struct Rates {
  // Floating-point operations a second, in a matrix product.
  double float64, float32;
  // Of a card: an upload from ordinary host memory, each further kernel in a run of tiny ones, and the
  // fetching of one number.
  double uploadBytesPerSecond = 0, launchSeconds = 0, roundTripSeconds = 0;
  // To ordinary host memory.
  double downloadBytesPerSecond = 0;
};

// In place of a card's number.
constexpr int kCpu = -1;

// Of the context's back end, which is that device. It is timed once in a process for each number of threads.
Rates timedRates(const Context& context, int device);
std::optional<Rates> knownRates(int device, int threads);

}  // namespace pca
