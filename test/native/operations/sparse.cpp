#include "textbook.h"

namespace pca::test {
namespace {

struct Pattern {
  Index rows, cols;
  double share;
};

constexpr Pattern kPatterns[] = {{1, 1, 1}, {1, 1, 0},    {9, 7, 0},     {1, 70, 0.5},    {70, 1, 0.5},
                                 {2, 2, 1}, {9, 33, 0.3}, {300, 5, 0.2}, {6, 1100, 0.02}, {67, 130, 0.05}};

// Around each length of vector, each strip of vectors, and a warp.
constexpr Index kWidths[] = {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33, 47, 48, 49, 97, 600};

// NaN where there is no entry. If there is room, one row is full, and the first and last rows and one column
// are otherwise empty.
HostMatrix randomEntries(Pattern pattern) {
  const auto [rows, cols, share] = pattern;
  describe(rows, " x ", cols, ", ", share, " filled");
  const HostMatrix values = randomMatrix(rows, cols), draws = randomMatrix(rows, cols, 0, 1);
  const bool hasRoom = share > 0 && rows > 4 && cols > 4;
  return tabulate(rows, cols, [&](Index i, Index j) {
    if (hasRoom && i == 2 && (j != 3 || rows % 2 == 0)) return values[i][j];
    if (hasRoom && (i == 0 || i == rows - 1 || j == 3)) return kNaN;
    return draws[i][j] < share ? values[i][j] : kNaN;
  });
}

HostMatrix randomBinaryEntries(Pattern pattern) {
  HostMatrix cells = randomEntries(pattern);
  for (double& cell : cells.values) cell = std::round(std::abs(cell));
  return cells;
}

HostMatrix withZeros(const HostMatrix& cells) {
  return tabulate(cells.rows, cells.cols,
                  [&](Index i, Index j) { return std::isnan(cells[i][j]) ? 0 : cells[i][j]; });
}

// The cells that are not NaN, on the device.
class Sparse {
 public:
  Sparse(Backend& backend, const HostMatrix& cells) : cells_(cells) {
    std::vector<std::int32_t> starts{0}, columns;
    for (Index i = 0; i < cells.rows; ++i) {
      for (int j = 0; j < cells.cols; ++j) {
        if (!std::isnan(cells[i][j])) columns.push_back(j);
      }
      starts.push_back(narrow(std::ssize(columns)));
    }
    csr_ = {keep(backend, starts), keep(backend, columns), nullptr, cells.rows, cells.cols, starts.back()};
    std::vector<double> values = list(cells).values;
    values.pop_back();
    csr_.values = keep(backend, values);
  }

  operator DeviceCsr() const { return csr_; }

  // The values of `dense` at the entries, and then a NaN that nothing should touch.
  HostMatrix list(const HostMatrix& dense) const {
    std::vector<double> values;
    for (std::size_t at = 0; at < dense.values.size(); ++at) {
      if (!std::isnan(cells_.values[at])) values.push_back(dense.values[at]);
    }
    values.push_back(kNaN);
    return HostMatrix(values);
  }

  HostMatrix blankList() const { return filled(1, csr_.entries + 1, kNaN); }

 private:
  template <class T>
  const T* keep(Backend& backend, const std::vector<T>& list) {
    if (list.empty()) return nullptr;
    const Index count = std::ssize(list);
    T* const address = static_cast<T*>(memory_.emplace_back(backend, count * sizeof(T)).address());
    backend.upload(asBytes(HostArray(list).view()), asBytes(DeviceView<T>{address, 1, count, count}));
    return address;
  }

  HostMatrix cells_;
  std::vector<Allocation> memory_;
  DeviceCsr csr_;
};

// check(cells, width) for each pattern at a few widths, and one pattern at every width.
void forProducts(const std::function<void(const HostMatrix&, Index)>& check) {
  const auto checkOne = [&](Pattern pattern, Index width) {
    const HostMatrix cells = randomEntries(pattern);
    situation += text(", width ", width);
    check(cells, width);
  };
  for (const Pattern pattern : kPatterns) {
    for (const Index width : {1, 2, 9}) checkOne(pattern, width);
  }
  for (const Index width : kWidths) checkOne({11, 14, 0.3}, width);
}

// Runs a product on aligned operands and on unaligned ones. Its result starts as `start`.
void expectProduct(Backend& backend, decltype(&SparseAlgebra::sparseProduct) operation,
                   const HostMatrix& cells, const HostMatrix& b, const HostMatrix& start,
                   const HostMatrix& expected) {
  const Sparse sparse(backend, cells);
  const DeviceCsr a = sparse;
  const DeviceMatrix aligned = toDevice(backend, start);
  (backend.sparse().*operation)(a, toDevice(backend, b), aligned);
  const HostMatrix found = toHost(backend, aligned.view());
  expectClose("c", found, expected, 2 * kEpsilon<double>, b.rows + 1);

  // A frame's stride is odd. The values lie at an even place and at an odd one.
  for (const Index shift : {0, 1}) {
    HostMatrix values = sparse.list(cells);
    values.values.insert(values.values.begin(), shift, kNaN);
    const Framed list(backend, HostMatrix(values.values)), c(backend, start);
    (backend.sparse().*operation)(a.with(list.colRange(shift, values.cols)), Framed(backend, b), c);
    expectClose("unaligned c", c.read(), expected, 2 * kEpsilon<double>, b.rows + 1);
  }

  const DeviceMatrix again = toDevice(backend, start);
  (backend.sparse().*operation)(a, toDevice(backend, b), again);
  expectEqual("c on another run", toHost(backend, again.view()), found);
}

void expectSparseProduct(Backend& backend, const HostMatrix& cells, Index width) {
  const HostMatrix b = randomMatrix(cells.cols, width);
  expectProduct(backend, &SparseAlgebra::sparseProduct, cells, b, filled(cells.rows, width, kNaN),
                product(withZeros(cells), b));
}

void sparseProduct(Backend& backend) {
  forProducts([&](const HostMatrix& cells, Index width) { expectSparseProduct(backend, cells, width); });
}

// Enough for the CPU's threads to share it, and for a small card to take it in two runs.
void largeSparseProduct(Backend& backend) {
  expectSparseProduct(backend, randomEntries({700, 420, 0.9}), 4);
  // Rows that start and end on the edges of a card's runs of entries, and beside them.
  for (const Index cols : {255, 256, 257, 512, 3000})
    expectSparseProduct(backend, randomEntries({4, cols, 1}), 35);
}

void addTransposedProduct(Backend& backend) {
  forProducts([&](const HostMatrix& cells, Index width) {
    const HostMatrix b = randomMatrix(cells.rows, width), start = randomMatrix(cells.cols, width),
                     sums = product(transposed(withZeros(cells)), b);
    expectProduct(backend, &SparseAlgebra::addTransposedProduct, cells, b, start,
                  tabulate(cells.cols, width, [&](Index i, Index j) { return start[i][j] + sums[i][j]; }));
  });
}

void sampleProduct(Backend& backend) {
  forProducts([&](const HostMatrix& cells, Index width) {
    const Sparse pattern(backend, cells);
    const HostMatrix left = randomMatrix(cells.rows, width), right = randomMatrix(cells.cols, width);
    const Framed values(backend, pattern.blankList());
    backend.sparse().sampleProduct(pattern, Framed(backend, left), Framed(backend, right), values);
    expectClose("values", values.read(), pattern.list(product(left, transposed(right))), 2 * kEpsilon<double>,
                width);
  });
}

void transposeDense(Backend& backend) {
  const auto check = [&](Index rows, Index cols) {
    describe(rows, " x ", cols);
    const HostMatrix a = randomMatrix(rows, cols);
    const Framed out(backend, cols, rows);
    backend.sparse().transpose(Framed(backend, a), out);
    expectEqual("out", out.read(), transposed(a));
  };
  for (const auto [rows, cols] : kShapes) check(rows, cols);
  // For the CPU's threads.
  check(9, 30'001);
  check(30'001, 9);
}

void expand(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    for (const Element element : {Element::binary, Element::float64}) {
      const bool isBinary = element == Element::binary;
      const HostMatrix cells = isBinary ? randomBinaryEntries(pattern) : randomEntries(pattern);
      const Sparse a(backend, cells);
      // Some entries are missing cells.
      const HostMatrix dense = tabulate(cells.rows, cells.cols, [&](Index i, Index j) {
        return std::isnan(cells[i][j]) ? 0 : (i + j) % 4 == 3 ? kNaN : cells[i][j];
      });
      // The bytes after the matrix must stay as they are.
      HostArray<std::uint8_t> bytes(std::vector<std::uint8_t>(dense.values.size() * sizeOf(element) + 8, 77));
      const DeviceArray<std::uint8_t> out(backend, 1, bytes.cols);
      backend.upload(asBytes(bytes.view()), asBytes(out.view()));
      backend.sparse().expand(DeviceCsr(a).with(Framed(backend, a.list(dense))),
                              {out.address, element, cells.rows, cells.cols});
      bytes = toHost(backend, out.view());
      expect(std::count(bytes.values.end() - 8, bytes.values.end(), 77) == 8, "no write outside the matrix");
      const auto byteAt = [&](Index i, Index j) {
        const std::uint8_t cell = bytes[0][i * cells.cols + j];
        return cell == kMissingCell ? kNaN : cell;
      };
      expectEqual("out",
                  isBinary ? tabulate(cells.rows, cells.cols, byteAt)
                           : readRows(backend, {out.address, element, cells.rows, cells.cols}),
                  dense);
    }
  }
}

// What entrySites() leaves in its three results.
struct EntrySites {
  EntrySites(Backend& backend, SiteKind kind, const Sparse& cells, DeviceView<const double> columns,
             const HostMatrix& squares, const HostMatrix& means) {
    const Framed weightList(backend, squares), targetList(backend, means);
    const Framed boundList(backend, 1, DeviceCsr(cells).rows);
    backend.sparse().entrySites(kind, cells, columns, weightList, targetList, boundList);
    weights = weightList.read(), targets = targetList.read(), bounds = boundList.read();
  }

  HostMatrix weights, targets, bounds;
};

void logisticEntrySites(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    const HostMatrix cells = randomBinaryEntries(pattern);
    HostMatrix squares = randomLogits<double>(cells.rows, cells.cols);
    for (double& value : squares.values) value *= value;
    const Sparse sparse(backend, cells);
    const EntrySites found(backend, SiteKind::logistic, sparse, {}, sparse.list(squares), sparse.blankList());
    const TippingSites expected(cells, squares);
    expectClose("weights", found.weights, sparse.list(expected.weights), 8 * kEpsilon<double>, 0);
    expectEqual("targets", found.targets, sparse.list(expected.targets));
    expectClose("bounds", found.bounds, expected.bounds, 32 * kEpsilon<double>);
  }
}

void bernoulliEntrySites(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    const HostMatrix cells = randomBinaryEntries(pattern);
    const GaussianLogits logits(cells.rows, cells.cols, 7, 3);
    const Sparse sparse(backend, cells);
    const EntrySites found(backend, SiteKind::bernoulli, sparse, {}, sparse.list(logits.squares),
                           sparse.list(logits.means));
    const QuadratureSites expected(cells, logits, nineNodes(), 1e-4);
    expectClose("weights", found.weights, sparse.list(expected.weights), 1e4 * kEpsilon<double>);
    expectClose("targets", found.targets, sparse.list(expected.targets), 1e4 * kEpsilon<double>);
    expectClose("bounds", found.bounds, expected.bounds, 32 * kEpsilon<double>, 4);
  }
}

void gaussianEntrySites(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    const GaussianSites expected(randomEntries(pattern));
    const Sparse sparse(backend, expected.cells);
    const EntrySites found(backend, SiteKind::gaussian, sparse, Framed(backend, transposed(expected.columns)),
                           sparse.blankList(), sparse.blankList());
    expectEqual("weights", found.weights, sparse.list(expected.weights));
    expectClose("targets", found.targets, sparse.list(expected.targets), kEpsilon<double>, 0);
    expectClose("bounds", found.bounds, expected.bounds, 32 * kEpsilon<double>);
  }
}

void addEntryLikelihoods(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    const HostMatrix cells = randomBinaryEntries(pattern), start = randomMatrix(1, cells.rows),
                     logits = randomLogits<double>(cells.rows, cells.cols);
    const Sparse sparse(backend, cells);
    const Framed sums(backend, start);
    backend.sparse().addEntryLikelihoods(sparse, Framed(backend, sparse.list(logits)), sums);
    expectClose("sums", sums.read(), logLikelihoods(cells, logits, start), 16 * kEpsilon<double>);
  }
}

void largestInRows(Backend& backend) {
  for (const Pattern pattern : kPatterns) {
    const HostMatrix excluded = randomEntries(pattern);
    // With ties, and some NaN.
    HostMatrix cells = randomMatrix(excluded.rows, excluded.cols, -20, 20);
    for (double& cell : cells.values) cell = cell > 19 ? kNaN : std::round(cell);
    for (const Index count : {Index(1), std::min<Index>(10, cells.cols), std::min<Index>(70, cells.cols)}) {
      HostMatrix values = filled(cells.rows, count, kNaN), columns = filled(cells.rows, count, -1);
      for (Index i = 0; i < cells.rows; ++i) {
        std::vector<std::pair<double, Index>> order;
        for (Index j = 0; j < cells.cols; ++j) {
          if (std::isnan(excluded[i][j]) && !std::isnan(cells[i][j])) order.emplace_back(-cells[i][j], j);
        }
        std::ranges::sort(order);
        for (Index rank = 0; rank < std::min<Index>(count, std::ssize(order)); ++rank) {
          values[i][rank] = -order[rank].first;
          columns[i][rank] = static_cast<double>(order[rank].second);
        }
      }
      const Framed foundValues(backend, cells.rows, count), foundColumns(backend, cells.rows, count);
      backend.sparse().largestInRows(Framed(backend, cells), Sparse(backend, excluded), foundValues,
                                     foundColumns);
      expectEqual("values", foundValues.read(), values);
      expectEqual("columns", foundColumns.read(), columns);
    }
  }
}

}  // namespace

std::vector<Case> sparseCases() {
  return {{"sparseProduct", sparseProduct},
          {"sparseProduct of many entries", largeSparseProduct},
          {"addTransposedProduct", addTransposedProduct},
          {"sampleProduct", sampleProduct},
          {"transpose", transposeDense},
          {"largestInRows", largestInRows},
          {"expand", expand},
          {"entrySites, logistic", logisticEntrySites},
          {"entrySites, Bernoulli", bernoulliEntrySites},
          {"entrySites, Gaussian", gaussianEntrySites},
          {"addEntryLikelihoods", addEntryLikelihoods}};
}

}  // namespace pca::test
