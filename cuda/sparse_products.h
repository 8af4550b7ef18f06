// Products of a sparse and a dense matrix, which give the same bits on each run.
#pragma once

#include "shapes.h"

namespace pca::cuda {

// Each entry's row, as one row.
DeviceArray<std::int32_t> rowsOfEntries(Queue& queue, DeviceCsr a);

// c = a * b, or c += that.
void multiplySparse(Queue& queue, DeviceCsr a, DeviceView<const double> b, Total total, DeviceView<double> c);

// c += a' * b. cuSPARSE forms the transpose.
void addTransposedSparse(Queue& queue, cusparseHandle_t handle, DeviceCsr a, DeviceView<const double> b,
                         DeviceView<double> c);

}  // namespace pca::cuda
