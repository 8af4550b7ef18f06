// One method of one model, for reads with so little arithmetic that the caller's thread had better do it.
#pragma once

#include "runtime/job.h"

namespace pca {

class Reader {
 public:
  // `settings` are those of a job for this method.
  Reader(Settings settings, std::shared_ptr<const ModelState> model, std::shared_ptr<MapCache> maps);

  // The first call builds the model's weights in the form that the method needs.
  void apply(const GivenRows& given, Index firstRow, std::vector<HostOutput> outputs);

  Widths widths;
  // A read is quick if it has at most so many rows, and at most so many rows and entries together.
  double mostRows = 0, mostEntries = INFINITY;
  // How many rows one apply() should be given.
  Index sliceRows;

 private:
  Settings settings_;
  std::shared_ptr<const ModelState> model_;
  std::shared_ptr<MapCache> maps_;
  std::unique_ptr<Job> job_;
};

}  // namespace pca
