// Centring that keeps rows sparse.
#pragma once

#include "core/context.h"
#include "core/vectors.h"

namespace pca {

// x with each entry times its column's factor, except in the `outright` columns, which must be in rising
// order. Those are centred as a dense column is, and so get an entry in every row. If `to` has a column more,
// that gets ones.
void appendCentred(SparseRows x, const Centring& centring, std::span<const Index> outright, SparseMatrix& to);

// Whether that would change x's entries at all.
bool changesEntries(const Centring& centring, std::span<const Index> outright);

// What each of the other columns still has to lose.
Vector remainingShift(const Centring& centring, std::span<const Index> outright);

// The centred rows are entries * [I; -shift']: the entries have one more column, of ones, which carries the
// shift.
struct CentredRows {
  // The rows of `above`, if any, come first and are left as they are.
  CentredRows(SparseRows x, const Centring& centring, const HostMatrix& above = {});

  SparseMatrix entries;
  Vector shift;
};

// scatter += c' * c, upper triangle, where c is x centred.
void addSparseScatter(const Context& context, SparseRows x, const Centring& centring,
                      DeviceView<double> scatter);

}  // namespace pca
