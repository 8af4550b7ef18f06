// Rough estimates of a task's work, from which a device is chosen before the task is made.
#pragma once

#include "core/sparse/sparse_rows.h"
#include "core/task.h"

namespace pca {

// The rows, as their first matrix shows them.
struct Workload {
  double cols = 1;
  // Infinite for a stream.
  double rows = INFINITY;
  double firstRows = 0;
  std::optional<Absent> absent = {};
  double entriesPerRow = 0;
};

struct Effort {
  // Over the whole job.
  double flopsPerRow = 0;
  // The rows of each batch, if the task works batch by batch.
  double batchRows = INFINITY;
  // For each batch.
  double iterations = 1;
  // How often the rows are read.
  double passes = 1;
  // The numbers that come back for each row.
  double resultCols = 0;
  // The numbers of the model that each call sends to the device or fetches.
  double modelCells = 0;
  // Where a read's work grows with the entries of sparse rows, and not with their width.
  double flopsPerEntry = 0;
};

// An operation on an entry takes about as long as so many in a dense product, on either device.
constexpr double kSparseSlowdown = 8;

}  // namespace pca
