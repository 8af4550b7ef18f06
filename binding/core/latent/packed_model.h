// A latent model on a device. Each matrix here that has a column for each of the data's has a row instead,
// where the work goes by entries.
#pragma once

#include "core/context.h"
#include "core/latent/parameters.h"

namespace pca {

// The rows of GaussianRow.
DeviceMatrix gaussianColumns(const Context& context, const ColumnFrame& frame, const Vector& precisions);

// The parameters in the forms that turn moments into sites.
template <class T>
struct SiteForms {
  SiteForms(const Context& context, const Parameters& parameters);

  const LikelihoodModel& likelihood;
  Index k;
  DeviceArray<T> v;
  // Their products with packed moments are the cells' E[eta^2]. Exact sites need none.
  DeviceArray<T> quadraticForms;
  // For real cells, gaussianColumns().
  DeviceMatrix columns;
};

// And in those that turn sites into moments.
template <class T>
struct PackedModel : SiteForms<T> {
  PackedModel(const Context& context, const Parameters& parameters);

  // The packed E[v * v'], times the column's precision if it has one; and in that case E[v] times it.
  DeviceArray<T> products, weightedV;
  // The row prior as a column, and as the row whose product with moments is its share of the bound.
  DeviceArray<T> rowPrior, rowPriorForm;
};

}  // namespace pca
