// Samples the rows that a root still holds as they came, whatever their order.
#pragma once

#include "core/eigenpairs.h"

namespace pca {

// Each run of the root was centred on a point of its own, which is remembered here.
class RowRuns {
 public:
  void add(Index rows, const Centring& centring) {
    runs_.push_back({this->rows() + rows,
                     {centring.origin.begin(), centring.origin.end()},
                     {centring.offset.begin(), centring.offset.end()}});
  }
  void clear() { runs_.clear(); }
  Index rows() const { return runs_.empty() ? 0 : runs_.back().end; }

  // Copies of up to `most` rows, centred on `mean`, whose factors must be the root's.
  DeviceMatrix sample(Backend& backend, DeviceView<const double> root, const Centring& mean,
                      Index most) const;

 private:
  struct Run {
    Index end;
    Vector origin, offset;
  };

  Index runOf(Index row) const;

  std::vector<Run> runs_;
};

}  // namespace pca
