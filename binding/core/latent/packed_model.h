// A latent model on a device. Each matrix here that has a column for each of the data's has a row instead,
// where the work goes by entries.
#pragma once

#include "core/context.h"
#include "core/latent/column_draw.h"
#include "core/latent/common_zeros.h"

namespace pca {

// The rows of GaussianRow.
HostMatrix gaussianLists(const ColumnFrame& frame, const Vector& precisions);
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

  // In place of those three where zeros are drawn, as each tile takes its own columns from these.
  struct Drawn {
    ColumnDraw draw;
    DeviceMatrix v, products;
  } drawn;
  // In place of the last where they are summed. `bound` is that of a row of the common zeros.
  struct Summed {
    CommonZeros zeros;
    HostMatrix lists;
    double bound = 0;
  } summed;
};

// And in those that turn sites into moments.
template <class T>
struct PackedModel : SiteForms<T> {
  PackedModel(const Context& context, const Parameters& parameters);

  // The packed E[v * v'], times the column's precision if it has one; and in that case E[v] times it.
  DeviceArray<T> products, weightedV;
  // The row prior as a column, and as the row whose product with moments is its share of the bound.
  DeviceArray<T> rowPrior, rowPriorForm;
  // Where zeros are summed: the two sums over a row of them, as columns.
  DeviceMatrix productsOfZeros, targetsOfZeros;
};

}  // namespace pca
