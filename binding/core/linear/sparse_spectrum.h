// The top singular values and right singular vectors of centred sparse rows, by a block Krylov method.
#pragma once

#include "core/linear/implicit_centring.h"
#include "core/linear/spectrum.h"

namespace pca {

// For more components than this allows, they themselves are nearly as large as what a direct solver holds.
inline bool suitsKrylov(Index count, Index rows, Index cols) { return 4 * count <= std::min(rows, cols); }

// Nothing if the request's share of the variance needs more components than suit the method.
std::optional<Spectrum> spectrumByKrylov(const Context& context, CentredRows rows,
                                         const SpectrumRequest& request);

// For rows whose scatter matrix is made anyway: whether the method is quicker on their entries than on it.
bool isQuickerByEntries(const Backend& backend, SparseRows x, Index count);

// For those. Nothing if the method is slow to converge, or if the values lie so far apart that the scatter
// matrix might have lost one: its own routes must judge that, as the model goes on from it.
std::optional<Spectrum> spectrumByOneRun(const Context& context, CentredRows rows,
                                         const SpectrumRequest& request);

// The most memory that it takes, with the rows before and after their centring.
double krylovBytes(Index count, Index rows, Index cols, Index entries);

}  // namespace pca
