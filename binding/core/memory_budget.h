// The host memory that one job may take. Linux grants memory that it does not have and kills the process
// later, so a job must ask first.
#pragma once

#include <iomanip>

#include "backend/error.h"

namespace pca {

// By itself, a fixed limit. Jobs that share a process have a Reservation, in runtime/.
class MemoryBudget {
 public:
  explicit MemoryBudget(double limit = 0) : limit_(limit) {}
  virtual ~MemoryBudget() = default;

  // `bytes` is the job's whole peak, not an addition to earlier requests. This may wait for other jobs to
  // end, so call it before the allocation, with no lock held.
  void require(double bytes, const Message& advice) {
    if (bytes <= peak_) return;
    obtain(bytes + aside_, advice);
    peak_ = bytes;
  }

  // The same, for the buffers of the job's rows, which count beside that peak.
  void setAside(double bytes, const Message& advice) {
    if (bytes > aside_) obtain(peak_ + bytes, advice);
    aside_ = bytes;
  }

 protected:
  virtual void obtain(double bytes, const Message& advice) {
    if (!(bytes <= limit_)) throw refusal(bytes, limit_, advice);
  }

  static Error refusal(double bytes, double free, const Message& advice) {
    const std::string amounts = text(std::fixed, std::setprecision(0), "This job needs about ", bytes,
                                     " bytes of memory, but only ", free, " are free. ");
    return {Code::limitExceeded, {amounts, advice}};
  }

  double peak() const { return peak_ + aside_; }

  double limit_;

 private:
  double peak_ = 0, aside_ = 0;
};

}  // namespace pca
