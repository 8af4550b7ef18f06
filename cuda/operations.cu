#include "backend/cell_formulas.h"
#include "operations.h"
#include "products.h"
#include "sites.h"
#include "small_systems.h"

namespace pca::cuda {
namespace {

// Packed weights are a plain matrix, whose rows are aligned.
template <class T>
DeviceView<T> packedAsMatrix(DeviceView<T> packed, Index outputs, Index inputs) {
  return {packed.address, outputs, inputs, ceilDiv(inputs, 16) * 16};
}

// The largest of change(j), or NaN if one is.
template <class Change>
double largestChange(Queue& queue, Index count, const Change& change) {
  HostMatrix changes(3, 1);
  summariseColumns(queue, count, changes.view(), change);
  // The largest passes over a NaN, and the sum does not.
  return std::isnan(changes[0][0]) ? changes[0][0] : changes[2][0];
}

}  // namespace

template <class T>
void CudaOperations<T>::gemm(Transpose ta, Transpose tb, T alpha, In a, In b, T beta, Out c) {
  Products<T>::gemm(queue_, ta, tb, alpha, a, b, beta, c);
}

template <class T>
void CudaOperations<T>::rowGram(In a, Doubles c) {
  Products<T>::rowGram(queue_, a, c);
}

template <class T>
void CudaOperations<T>::rowSquares(In a, Doubles sums) {
  sumRows(queue_, a.cols, sums, Total::replace, [=] PCA_KERNEL(Index i, Index first, Index step) {
    double sum = 0;
    for (Index j = first; j < a.cols; j += step) {
      const double cell = at(a, i, j);
      sum += cell * cell;
    }
    return sum;
  });
}

template <class T>
void CudaOperations<T>::accumulate(In part, Doubles total) {
  forEachCell(queue_, total.rows, total.cols,
              [=] PCA_KERNEL(Index i, Index j) { at(total, i, j) += at(part, i, j); });
}

template <class T>
void CudaOperations<T>::round(DeviceView<const double> a, Out out) {
  forEachCell(queue_, a.rows, a.cols,
              [=] PCA_KERNEL(Index i, Index j) { at(out, i, j) = static_cast<T>(at(a, i, j)); });
}

template <class T>
void CudaOperations<T>::combineRows(List xFactors, In x, List yFactors, Out y) {
  const DeviceMatrix lists = queue_.uploadRows({xFactors, yFactors});
  const Doubles by = lists;
  forEachCell(queue_, x.rows, x.cols, [=] PCA_KERNEL(Index i, Index j) {
    at(y, i, j) = static_cast<T>(at(by, 0, i)) * at(x, i, j) + static_cast<T>(at(by, 1, i)) * at(y, i, j);
  });
}

template <class T>
void CudaOperations<T>::centre(DeviceRows x, const Centring& centring, Out out) {
  const DeviceMatrix lists = queue_.uploadRows({centring.origin, centring.offset, centring.factor});
  const Doubles by = lists;
  forEachCell(queue_, x.rows, x.cols, [=] PCA_KERNEL(Index i, Index j) {
    at(out, i, j) = static_cast<T>(((numberAt(x, i, j) - at(by, 0, j)) - at(by, 1, j)) * at(by, 2, j));
  });
}

template <class T>
void CudaOperations<T>::addScatter(DeviceRows x, const Centring& centring, Doubles scatter) {
  const Index step = std::max<Index>(1, queue_.budget().tileBytes / (x.cols * sizeof(T)));
  for (Index first = 0; first < x.rows; first += step) {
    const DeviceArray<T> centred(queue_, std::min(step, x.rows - first), x.cols);
    centre(x.rowRange(first, centred.rows), centring, centred);
    Products<T>::addColumnGram(queue_, centred, scatter);
  }
}

template <class T>
void CudaOperations<T>::restore(In a, List factor, List shift, DeviceOutput out) {
  const DeviceMatrix lists = queue_.uploadRows({factor, shift});
  const Doubles by = lists;
  forEachCell(queue_, a.rows, a.cols, [=] PCA_KERNEL(Index i, Index j) {
    const double value = at(a, i, j) * at(by, 0, j) + at(by, 1, j);
    if (out.element == Element::float64) {
      cellAs<double>(out, i, j) = value;
    } else {
      cellAs<float>(out, i, j) = static_cast<float>(value);
    }
  });
}

template <class T>
void CudaOperations<T>::packWeights(In weights, Out packed) {
  queue_.copy(asBytes(weights), asBytes(packedAsMatrix(packed, weights.rows, weights.cols)));
}

template <class T>
void CudaOperations<T>::project(DeviceRows x, const AffineMap<T>& map, HostOutput out) {
  const DeviceArray<T> centred(queue_, x.rows, x.cols), products(queue_, x.rows, out.cols);
  const Allocation memory(queue_, out.bytes());
  const DeviceOutput converted{memory.address(), out.element, out.rows, out.cols};
  centre(x, {map.origin, std::vector<double>(x.cols), map.inFactor}, centred);
  gemm(no, yes, 1, centred, packedAsMatrix(map.weights, out.cols, x.cols), 0, products);
  restore(products, map.outFactor, map.outShift, converted);
  queue_.downloadResult({asBytes(converted), asBytes(out)});
}

template <class T>
void CudaOperations<T>::hideFold(DeviceRows cells, Index firstCell, Fold fold, DeviceOutput out) {
  const double missing = std::nan("");
  forEachCell(queue_, cells.rows, cells.cols, [=] PCA_KERNEL(Index i, Index j) {
    const bool isHidden = fold.has(firstCell + i * cells.cols + j);
    if (cells.element == Element::binary) {
      cellAs<std::uint8_t>(out, i, j) =
          isHidden ? std::uint8_t{kMissingCell} : cellAs<const std::uint8_t>(cells, i, j);
    } else {
      cellAs<double>(out, i, j) = isHidden ? missing : cellAs<const double>(cells, i, j);
    }
  });
}

template <class T>
void CudaOperations<T>::centreCells(DeviceRows cells, List mean, Out out) {
  const DeviceMatrix list = queue_.uploadRows({mean});
  const Doubles means = list;
  forEachCell(queue_, cells.rows, cells.cols, [=] PCA_KERNEL(Index i, Index j) {
    double centred;
    at(out, i, j) = readCell(cells, i, j, at(means, 0, j), centred) ? static_cast<T>(centred) : T{0};
  });
}

template <class T>
void CudaOperations<T>::packProducts(DeviceView<const double> v, double offDiagonal, Out out) {
  forEachCell(queue_, v.rows, v.cols, [=] PCA_KERNEL(Index i, Index column) {
    const double own = at(v, i, column);
    for (Index j = 0; j < i; ++j) {
      at(out, packedAt(i, j), column) = static_cast<T>(own * at(v, j, column) * offDiagonal);
    }
    at(out, packedAt(i, i), column) = static_cast<T>(own * own);
  });
}

template <class T>
void CudaOperations<T>::logisticWeights(DeviceRows cells, In moments, In forms, Out weights, Out targets,
                                        Doubles bounds) {
  gemm(yes, no, 1, moments, forms, 0, weights);
  Sites<T>::logistic(queue_, cells, weights, targets, bounds);
}

template <class T>
void CudaOperations<T>::bernoulliSites(DeviceRows cells, Out weights, Out targets, Doubles bounds) {
  Sites<T>::bernoulli(queue_, cells, weights, targets, bounds);
}

template <class T>
void CudaOperations<T>::gaussianSites(DeviceRows cells, DeviceView<const double> columns, Out weights,
                                      Out targets, Doubles bounds) {
  Sites<T>::gaussian(queue_, cells, columns, weights, targets, bounds);
}

template <class T>
void CudaOperations<T>::posterior(Out moments, Out rhs, RowTerm term, Doubles bounds) {
  posteriorOfColumns(queue_, moments, rhs, term, bounds);
}

template <class T>
double CudaOperations<T>::extrapolate(Out guess, In image, Out lastImage, Out lastResidual,
                                      SecantRule<T> rule) {
  return largestChange(queue_, guess.cols, [=] PCA_KERNEL(Index j, Index) {
    return Summary::of(secantStep<ScalarMath<T>>(Column<T>{guess, j}, Column<const T>{image, j},
                                                 Column<T>{lastImage, j}, Column<T>{lastResidual, j},
                                                 guess.rows, rule));
  });
}

template <class T>
double CudaOperations<T>::ascend(Out trial, In image, Out best, Out bestImage, Out state,
                                 AscentRule<T> rule) {
  return largestChange(queue_, trial.cols, [=] PCA_KERNEL(Index j, Index) {
    return Summary::of(ascentStep<ScalarMath<T>>(Column<T>{trial, j}, Column<const T>{image, j},
                                                 Column<T>{best, j}, Column<T>{bestImage, j},
                                                 Column<T>{state, j}, trial.rows, rule));
  });
}

template <class T>
void CudaOperations<T>::addLogLikelihood(DeviceRows cells, In logits, Doubles sums) {
  Sites<T>::addLikelihoods(queue_, cells, logits, sums);
}

template <class T>
void CudaOperations<T>::sigmoid(Out logits) {
  forEachCell(queue_, logits.rows, logits.cols, [=] PCA_KERNEL(Index i, Index j) {
    at(logits, i, j) = probability<ScalarMath<T>>(at(logits, i, j));
  });
}

template <class T>
void CudaOperations<T>::expectedSigmoid(Out means, In squares) {
  forEachCell(queue_, means.rows, means.cols, [=] PCA_KERNEL(Index i, Index j) {
    at(means, i, j) = expectedProbability<ScalarMath<T>>(at(means, i, j), at(squares, i, j));
  });
}

template class CudaOperations<float>;
template class CudaOperations<double>;

}  // namespace pca::cuda
