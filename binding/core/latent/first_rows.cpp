#include "core/latent/first_rows.h"

namespace pca {

HostMatrix storedEntries(SparseRows x, double missing) {
  HostMatrix stored(Vector{static_cast<double>(x.rows), x.absent == Absent::missing ? 1.0 : 0.0, 0});
  x.forEach([&](Index i, Index j, double value) {
    stored.appendRows(
        std::array{static_cast<double>(i), static_cast<double>(j), value == value ? value : missing});
  });
  return stored;
}

SparseMatrix entriesStoredIn(const ModelState& model, Index cols, double missing) {
  const auto require = [](bool holds) {
    if (!holds)
      throw Error(Code::badModel, text("The model's tensor \"", kFirstEntries, "\" does not hold entries."));
  };
  const HostMatrix& stored = model.matrix(kFirstEntries, ModelState::kAnySize, 3);
  require(stored.rows > 0 && stored[0][0] <= std::min(model.scalar("nSamplesSeen"), 0x1p24));
  SparseMatrix x(cols, stored[0][1] == 1 ? Absent::missing : Absent::zero);
  Index next = 1;
  for (double row = 0; row < stored[0][0]; ++row) {
    for (double last = -1; next < stored.rows && stored[next][0] == row; last = stored[next++][1]) {
      require(stored[next][1] >= last + 1 && stored[next][1] < static_cast<double>(cols));
      x.add(static_cast<Index>(stored[next][1]), stored[next][2] == missing ? std::nan("") : stored[next][2]);
    }
    x.endRow();
  }
  require(next == stored.rows);
  return x;
}

}  // namespace pca
