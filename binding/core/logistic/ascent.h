// The course of LogisticPCA's EM: which V to try next, and when to stop. It sees only each pass's statistics,
// wherever they were added up.
#pragma once

#include <deque>

#include "core/logistic/options.h"
#include "core/logistic/statistics.h"

namespace pca {

class Ascent {
 public:
  struct Point {
    HostMatrix v;
    // The same logits, in the coordinates of the last accepted pass's moments.
    HostMatrix vForMoments;
  };

  Ascent(Backend& backend, const LogisticOptions& options, const HostMatrix& start);

  // Where the next pass should be taken.
  const Point& trial() const { return trial_; }
  // Takes that pass as one iteration. False if the trial was a leap that lowered the bound: then the pass's
  // moments must be dropped, and the iteration repeats the bound before it.
  bool take(Statistics statistics);

  bool finished() const { return converged_ || iterations() >= options_.maxIter; }
  Index iterations() const { return std::ssize(bounds_); }
  // The result of the last plain M-step, whose bound is at least the last one recorded.
  const Point& best() const { return plain_; }
  void saveTo(State& state) const;

 private:
  struct Step {
    Vector image, residual;
  };

  HostMatrix leap() const;

  Backend& backend_;
  const LogisticOptions options_;
  Point trial_, plain_;
  bool trialIsLeap_ = false;
  std::deque<Step> history_;
  Vector bounds_;
  bool converged_ = false;
};

}  // namespace pca
