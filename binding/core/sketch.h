// Approximate top eigenpairs of a matrix known only by its products (Halko, Martinsson and Tropp, 2011).
#pragma once

#include "core/context.h"
#include "core/eigenpairs.h"

namespace pca {

struct SketchPlan {
  Index count;
  Index oversampling;
  int products;
  std::uint64_t seed;
};

// times(rows) returns rows * M, for a positive semi-definite M of the given order.
template <class Times>
Eigenpairs sketchEigenpairs(const Context& context, Index order, const SketchPlan& plan, Times times) {
  Backend& backend = context.backend;
  const Index width = std::min(order, plan.count + plan.oversampling);
  DeviceMatrix image = toDevice(backend, gaussianMatrix(width, order, plan.seed));
  const DeviceMatrix basis(backend, width, order);
  Vector unused(width);
  for (int step = 0; step < plan.products; ++step) {
    context.stopIfCancelled();
    // The SVD, unlike Cholesky, gives an orthonormal basis whatever the rank.
    backend.rightSingular(image, false, unused, basis);
    image = times(basis.view());
  }
  return ritzPairs(backend, product(backend, image, basis, Transpose::yes), basis, plan.count);
}

}  // namespace pca
