// Which device a job runs on. docs/gpu.md states the rules of "auto" too.
#pragma once

#include "core/effort.h"
#include "runtime/rates.h"

namespace pca {

struct JobCost {
  Workload work;
  Effort effort;
  Precision precision;
  int threads;
  // For a stream, how many rows it probably has.
  double likelyRows;

  double rows() const { return std::isfinite(work.rows) ? work.rows : likelyRows; }
  double flops() const { return rows() * effort.flopsPerRow; }
};

// The device must be chosen before a stream's length is known, and a stream is seldom short.
constexpr double kRowsOfAStream = 100'000;

// By a card that is ready to work. Negative if the CPU is faster.
double secondsSaved(const JobCost& job, const Rates& cpu, const Rates& card);

// False if the choice is the CPU, whatever the rates. Takes no time.
bool mayChooseCard(const JobCost& job);

// Card 0, or null for the CPU. May time both. `host` is the context of the job on the CPU.
std::shared_ptr<Backend> chooseCard(const JobCost& job, const Context& host);

// For an error of chooseCard(), or of starting on its card. Rethrows one that is not the device's, and gives
// back the first that is worth a warning.
std::optional<Error> noteCardFailure(const Error& error);

// Work that the CPU has done counts towards the cost of starting a card. chooseCard() counts a matrix; call
// this for a stream, once its length is known.
void countCpuWork(const JobCost& job);

}  // namespace pca
