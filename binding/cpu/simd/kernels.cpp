// Compiled once for each instruction set; the build names the table through PCA_SIMD_TABLE.
#include "cpu/kernels.h"

#include "cpu/simd/bernoulli.h"
#include "cpu/simd/columns.h"
#include "cpu/simd/eigen.h"
#include "cpu/simd/integer_scatter.h"
#include "cpu/simd/latent.h"
#include "cpu/simd/masked_sums.h"
#include "cpu/simd/products.h"
#include "cpu/simd/projection.h"
#include "cpu/simd/scatter.h"
#include "cpu/simd/sparse.h"

namespace pca {
namespace {

template <class T>
constexpr TypedKernels<T> kTyped = {
    .multiply = multiply<T>,
    .multiplyTransposed = multiplyTransposed<T>,
    .panelWidth = kPanelWidth<T>,
    .packPanels = packPanels<T>,
    .addPanelScatter = addPanelScatter<T>,
    .rowSquares = rowSquares<T>,
    .centre = centre<T>,
    .packWeights = projection::pack<T>,
    .project = projection::project<T>,
    .centreCells = centreCells<T>,
    .logisticWeights = logisticWeights<T>,
    .bernoulliSites = bernoulliSites<T>,
    .gaussianSites = gaussianSites<T>,
    .maskedSums = maskedSums<T>,
    .posterior = posterior<T>,
    .extrapolate = extrapolate<T>,
    .ascend = ascend<T>,
    .addLogLikelihood = addLogLikelihood<T>,
    .sigmoid = sigmoid<T>,
    .expectedSigmoid = expectedSigmoid<T>,
};

}  // namespace

extern const Kernels PCA_SIMD_TABLE = {
    .name = PCA_SIMD_NAME,
    .float64 = kTyped<double>,
    .float32 = kTyped<float>,
    .eigen = kEigen,
    .sparse = kSparse,
    .integers = integers::kKernels,
    .columnSums = columnSums,
    .substitute = substitute,
    .solveColumns = solveColumns,
};

}  // namespace pca
